# yaml-language-server: $schema=schema.json
# RSI(2): buy a sharp dip in a rising market, and sell the bounce.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/rsi2.parquet, yahoo: {start: 2006-01-01, symbols: [SPY, QQQ, IWM, EFA, VWO, VNQ, EWA, EWC]}}
costs: {bps: 5}
strategies:
  rsi2:
    entry: rsi(close, 2) < oversold and close > sma(close, 200)
    exit: close > sma(close, 5)
    score: -rsi(close, 2)         # the deepest dip gets a free slot first
    params: {oversold: 10}
    portfolio: {n: 5}             # five slots, each a fifth of equity
