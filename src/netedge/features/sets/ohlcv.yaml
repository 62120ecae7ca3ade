# The feature set `ohlcv`: all of `price`, and what opens, highs, lows and volume add to it.
extends: price.yaml

# Range
range_1d: log(high / low)
range_21d: sma(range_1d, 21)
atr_14d: atr(14) / close
parkinson_21d: sqrt(sma(range_1d * range_1d, 21) / (4 * log(2)))
close_in_range_5d: (close - min(low, 5)) / (max(high, 5) - min(low, 5))
close_in_range_21d: (close - min(low, 21)) / (max(high, 21) - min(low, 21))

# Gaps, and the day against the night
gap_1d: open / lag(close, 1) - 1
gap_21d: sma(gap_1d, 21)
gap_vol_63d: std(gap_1d, 63)
intraday_21d: sma(close / open - 1, 21)

# Volume
volume_ratio_5d: sma(volume, 5) / sma(volume, 63)
volume_ratio_21d: sma(volume, 21) / sma(volume, 252)
volume_zscore_63d: zscore(volume, 63)
signed_volume_21d: sum(sign(ret_1d) * volume, 21) / sum(volume, 21)

# Liquidity
log_dollar_volume_21d: log(sma(raw_close * volume, 21))
log_illiquidity_63d: log(sum(abs(ret_1d), 63) / sum(raw_close * volume, 63))
