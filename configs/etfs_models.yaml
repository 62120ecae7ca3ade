# yaml-language-server: $schema=schema.json
# Linear, boosted and blended signals on the ETF study. Models learn each fund's rank on the
# day, since a ranking rule has no use for the market's own direction.
extends: etfs.yaml
label: {kind: rank}
strategies:
  logistic: null
  lasso: {model: lasso, params: {alpha: 0.001}}
  boosted:
    model: gradient_boosting
    params: {max_iter: 50, max_depth: 3, min_samples_leaf: 500}
  blend: {blend: [momentum, ridge, boosted]}
