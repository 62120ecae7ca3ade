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
  max_symbols: 6
features:
  sets: []
  define: {week: 'ret(close, 5)', month: 'ret(close, 21)'}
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
portfolio: {rule: top_n, band: 0.0, smoothing: 0.0, gross: 1.0, risk_window: 126,
  n: 2, buffer: 0, weighting: equal, cooldown: 0, rebalance: weekly, offset: 0}
execution: {fill: next_open, delay: 0, drift: true, liquidate_at_end: true}
costs: {bps: 10.0, impact_window: 21}
scorecard: {groups: 5, confidence: 0.95}
factors:
  method: spearman
  split: train
  normalize: false
  categories: {}
  models: {}
strategies:
  ridge:
    model: ridge
    params: {alpha: 1.0}
  tuned:
    score: month
    tune:
      grid:
        portfolio.n: [1, 3]
      metric: sharpe_net
      inner_splits: 3
