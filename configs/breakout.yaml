# yaml-language-server: $schema=schema.json
# A turtle breakout: buy a 55-day high, and leave on a 20-day low or a stop.
# Its orders are filled within the bar, so the prices need opens, highs and lows.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/breakout.parquet, yahoo: {start: 2006-01-01, symbols: [SPY, QQQ, IWM, EFA, VWO, VNQ, TLT, IEF, GLD, DBC]}}
costs: {bps: 5}
strategies:
  breakout:
    # A waiting order holds a slot, so one is placed only where the high is within a day's range.
    entry: close > max(high, enter_after) - atr(20)
    exit: close < lag(min(low, leave_after), 1)
    score: ret(close, 126)                           # the strongest get the free slots
    params: {enter_after: 55, leave_after: 20}
    portfolio:
      n: 10
      stop_entry: max(high, enter_after)             # buy as the price breaks through
      stop_loss: 2 * atr(20) / close
      size: minimum(0.0025 * close / atr(20), 0.2)   # so that the stop loses about 0.5% of equity
