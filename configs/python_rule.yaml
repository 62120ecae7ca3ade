# yaml-language-server: $schema=schema.json
# A rule in Python: the best gainers, with a brake that halves them after a drawdown.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/python_rule.parquet, yahoo: {start: 2006-01-01, symbols: [SPY, QQQ, IWM, EFA, VWO, VNQ, TLT, IEF, GLD, DBC]}}
costs: {bps: 5}
strategies:
  python_rule:
    params: {window: 126, n: 3, brake: 0.1}
    portfolio:
      rule: python_rule.py:Gainers     # beside this file
      rebalance: monthly
      warm_up: ret(close, window)      # results start once this has a value
