# yaml-language-server: $schema=schema.json
# Risk parity: five assets, each adding the same share of the portfolio's risk.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/risk_parity.parquet, yahoo: {start: 2006-01-01, symbols: [SPY, EFA, TLT, GLD, DBC, AGG]}}
  benchmark: {weights: {SPY: 0.6, AGG: 0.4}}
universe: {symbols: [SPY, EFA, TLT, GLD, DBC]}
costs: {bps: 5}
strategies:
  risk_parity:
    portfolio: {rule: all, weighting: risk_parity, risk_window: 252, rebalance: quarterly}
