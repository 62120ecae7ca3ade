# The feature set `price`. It needs closes only. Windows count a symbol's own priced bars, and the
# names assume that those are days. Copy this file, and name your copy in `features.sets`.

# Returns
ret_1d: ret(close, 1)
ret_5d: ret(close, 5)
ret_10d: ret(close, 10)
ret_21d: ret(close, 21)
ret_42d: ret(close, 42)
ret_63d: ret(close, 63)
ret_126d: ret(close, 126)
ret_189d: ret(close, 189)
ret_252d: ret(close, 252)
mom_12_1: lag(ret(close, 231), 21)
mom_6_1: lag(ret(close, 105), 21)
accel_63d: ret_63d - lag(ret_63d, 63)

# Volatility, per bar
vol_10d: std(ret_1d, 10)
vol_21d: std(ret_1d, 21)
vol_63d: std(ret_1d, 63)
vol_126d: std(ret_1d, 126)
vol_252d: std(ret_1d, 252)
vol_ratio_21d: vol_21d / vol_252d
vol_ratio_63d: vol_63d / vol_252d
downside_63d: sqrt(sma(minimum(ret_1d, 0) * minimum(ret_1d, 0), 63))
downside_252d: sqrt(sma(minimum(ret_1d, 0) * minimum(ret_1d, 0), 252))

# Return for the risk, per bar
sharpe_21d: sma(ret_1d, 21) / vol_21d
sharpe_63d: sma(ret_1d, 63) / vol_63d
sharpe_126d: sma(ret_1d, 126) / vol_126d
sharpe_252d: sma(ret_1d, 252) / vol_252d

# Trend
trend_10d: close / sma(close, 10) - 1
trend_21d: close / sma(close, 21) - 1
trend_63d: close / sma(close, 63) - 1
trend_126d: close / sma(close, 126) - 1
trend_252d: close / sma(close, 252) - 1
cross_21_63d: sma(close, 21) / sma(close, 63) - 1
cross_63_252d: sma(close, 63) / sma(close, 252) - 1
zscore_21d: zscore(close, 21)
zscore_63d: zscore(close, 63)

# Drawdown, and recovery from the low
drawdown_21d: close / max(close, 21) - 1
drawdown_63d: close / max(close, 63) - 1
drawdown_252d: close / max(close, 252) - 1
rebound_63d: close / min(close, 63) - 1
rebound_252d: close / min(close, 252) - 1

# The shape of recent returns
up_share_21d: sma(ret_1d > 0, 21)
up_share_63d: sma(ret_1d > 0, 63)
up_share_252d: sma(ret_1d > 0, 252)
gain_share_14d: sma(maximum(ret_1d, 0), 14) / sma(abs(ret_1d), 14)
best_day_21d: max(ret_1d, 21)
skew_63d: skew(ret_1d, 63)

# Against the other symbols
market_ret_21d: cs_mean(ret_21d)
ret_126d_rank: rank(ret_126d)
vol_63d_rank: rank(vol_63d)
