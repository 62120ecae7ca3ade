# yaml-language-server: $schema=schema.json
# Ways to weight 20 large US stocks. The prices are real, and come with the skfolio package (the
# `optimize` extra). They are SURVIVORS ONLY: compare the rows, and do not believe their level.
data:
  prices: sample:stocks
evaluation: {n_splits: 10, train_size: 10Y, val_size: 1Y, holdout_start: 2020-01-01}
portfolio: {rule: all, rebalance: quarterly, risk_window: 252}
costs: {bps: 10}
strategies:
  equal: {portfolio: {weighting: equal}}
  inverse_vol: {portfolio: {weighting: inverse_vol}}
  risk_parity: {portfolio: {weighting: risk_parity}}
  hrp: {portfolio: {weighting: hrp}}
  min_variance: {portfolio: {weighting: min_variance, max_weight: 0.2}}
  momentum:
    score: lag(close, 21) / lag(close, 252) - 1
    portfolio: {rule: top_n, n: 5, buffer: 2, rebalance: monthly}
