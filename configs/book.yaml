# yaml-language-server: $schema=schema.json
# A book: trend and dip buying in one account, which nets their trades.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/book.parquet, yahoo: {start: 2006-01-01, symbols: [SPY, QQQ, EFA, VNQ, TLT, GLD]}}
universe: {symbols: [SPY, QQQ, EFA, VNQ, TLT, GLD]}
costs: {bps: 5}
strategies:
  trend:
    score: ret(close, 126)
    portfolio: {n: 3, min_score: 0, rebalance: weekly}
  dips:
    entry: rsi(close, 2) < 10 and close > sma(close, 200)
    exit: close > sma(close, 5)
    portfolio: {n: 3}
  book:
    combine: {trend: 0.6, dips: 0.4}    # each member's share of equity
