# yaml-language-server: $schema=schema.json
# A pair: bet that the spread between Canada and Australia closes, with a rolling hedge ratio.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/pair.parquet, yahoo: {start: 2006-01-01, symbols: [EWA, EWC]}}
  benchmark: cash
universe: {symbols: [EWA, EWC]}
features:
  define:
    canada: log(of(close, "EWC"))
    australia: log(of(close, "EWA"))
    hedge: beta(canada, australia, window)
    spread: canada - sma(canada, window) - hedge * (australia - sma(australia, window))
    z: spread / std(spread, window)
    # 1 from when the spread is far too low until it is back at zero; -1 in the opposite case.
    side: latch(z < -far, z > 0) - latch(z > far, z < 0)
    size: side / (1 + abs(hedge))
costs: {bps: 5, borrow_bps: 50}
strategies:
  pair:
    weights: {EWC: size, EWA: -hedge * size}
    params: {window: 60, far: 2}
    portfolio: {rebalance: daily, band: 0.05}   # a small change in the hedge is not traded
