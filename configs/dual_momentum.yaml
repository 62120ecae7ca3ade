# yaml-language-server: $schema=schema.json
# Dual momentum: the stronger of US and foreign stocks, or bonds when US stocks trail bills.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/dual_momentum.parquet, yahoo: {start: 2006-01-01, symbols: [SPY, EFA, AGG, BIL]}}
  benchmark: {weights: {SPY: 0.6, AGG: 0.4}}
universe: {symbols: [SPY, EFA, AGG, BIL]}
features:
  define:
    gain: monthly(ret(close, months))
    in_stocks: of(gain, "SPY") > of(gain, "BIL")
    at_home: of(gain, "SPY") >= of(gain, "EFA")
costs: {bps: 5}
strategies:
  dual_momentum:
    weights:              # a condition is 1 where it holds, and otherwise 0
      SPY: in_stocks and at_home
      EFA: in_stocks and not at_home
      AGG: not in_stocks
    params: {months: 12}
    portfolio: {rebalance: monthly}
