# yaml-language-server: $schema=schema.json
# The permanent portfolio: a quarter each in stocks, long bonds, gold and bills.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/permanent.parquet, yahoo: {start: 2006-01-01, symbols: [SPY, TLT, GLD, BIL, AGG]}}
  benchmark: {weights: {SPY: 0.6, AGG: 0.4}}
universe: {symbols: [SPY, TLT, GLD, BIL]}
costs: {bps: 5}
strategies:
  permanent:
    weights: {SPY: 0.25, TLT: 0.25, GLD: 0.25, BIL: 0.25}
    portfolio: {rebalance: yearly, tolerance: 0.1}   # once any is outside 15% to 35%
