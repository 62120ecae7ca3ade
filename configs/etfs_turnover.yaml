# yaml-language-server: $schema=schema.json
# One ridge signal, traded four ways: what does each turnover control buy?
# The prices are simulated. For real ones: bt run configs/etfs_turnover.yaml --prices FILE
extends: etfs.yaml
strategies:
  equal: null
  momentum: null
  ridge: null
  logistic: null
  plain: {model: ridge}
  buffered:                     # each fold picks its buffer on its own training window
    model: ridge
    tune: {grid: {portfolio.buffer: [5, 10, 20, 40]}}
  capped:
    model: ridge
    tune: {grid: {portfolio.max_turnover: [0.05, 0.1, 0.2, 0.4]}}
  optimized:                    # needs the `optimize` extra
    model: ridge
    portfolio: {rule: optimize, max_weight: 0.1}
