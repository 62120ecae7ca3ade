# yaml-language-server: $schema=schema.json
# Does ranking well (IC) mean earning well (net Sharpe)? Turnover is what separates them.
# The prices are simulated. For real ones: bt run configs/etfs.yaml --prices FILE
data:
  prices: sample:etfs
label: {horizon: 21}
evaluation:
  n_splits: 8
  train_size: 10Y
  val_size: 1Y
  holdout_start: 2024-01-01
portfolio: {rule: top_n, n: 10, rebalance: monthly}
costs: {bps: 10}
strategies:
  equal: {portfolio: {rule: all}}
  momentum: {score: ret_126d}
  ridge: {model: ridge, params: {alpha: 1.0}}
  logistic: {model: logistic, params: {C: 1.0}}
