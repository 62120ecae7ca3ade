name: sample
seed: 42
capital: 1000000.0
prior_trials: 0
data:
  prices: {path: 'sample:etfs'}
  features: []
  groups: {path: 'sample:etf_groups'}
  start: '2024-10-01'
universe:
  exclude: []
  complete: false
  max_symbols: 6
features:
  sets: []
  define: {week: 'ret(close, 5)', month: 'ret(close, 21)'}
  functions: {}
  exclude: []
label: {horizon: 5, kind: return, from: decision, vol_window: 63}
evaluation:
  scheme: walk_forward
  test_windows: 2
  n_splits: 2
  val_size: '2M'
  embargo: 0
  anchor: end
  isolate_windows: false
  periods_per_year: 252.0
portfolio: {rule: top_n, cooldown: 0, rebalance: weekly, offset: 0, risk_window: 126,
  band: 0.0, tolerance: 0.0, tranches: 1, gross: 1.0, weighting: equal, smoothing: 0.0,
  n: 2, buffer: 0}
execution: {fill: next_open, delay: 0, drift: true, liquidate_at_end: true}
account: {}
costs: {bps: 10.0, impact_window: 21}
scorecard: {groups: 5, confidence: 0.95, max_scores: 250000}
factors:
  method: spearman
  split: train
  normalize: false
  categories: {}
  models: {}
events:
  window: '-5..20'
  quantiles: 5
  beta_window: 252
  cooldown: 0
strategies: {}
