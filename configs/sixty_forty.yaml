# yaml-language-server: $schema=schema.json
# 60/40: stocks and bonds, traded back only once they have drifted five points.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/sixty_forty.parquet, yahoo: {start: 2006-01-01, symbols: [SPY, AGG]}}
  benchmark: SPY
universe: {symbols: [SPY, AGG]}
costs: {bps: 5}
strategies:
  sixty_forty:
    weights: {SPY: 0.6, AGG: 0.4}
    portfolio: {rebalance: monthly, tolerance: 0.05}
