# yaml-language-server: $schema=schema.json
# Momentum, long and short, with the costs that a hedged book pays. The prices are simulated.
# For a capacity curve: bt sweep configs/long_short.yaml --grid capital=1e6,1e7,1e8,1e9
capital: 10_000_000
data:
  prices: sample:etfs
  groups: sample:etf_groups
evaluation: {n_splits: 8, train_size: 10Y, val_size: 1Y, holdout_start: 2024-01-01}
features:
  define: {momentum: "lag(close, 21) / lag(close, 252) - 1"}
portfolio: {rule: long_short, n: 10, rebalance: monthly}
costs: {bps: 1, half_spread_bps: 3, impact: 1.0, borrow_bps: 50, financing_bps: 50}
strategies:
  plain: {score: momentum}
  neutral:                      # the top and bottom fifth of each asset class
    score: momentum
    portfolio: {quantile: 0.2, neutral: asset_class}
  steady:                       # aims at 8% volatility
    score: momentum
    portfolio: {weighting: inverse_vol, target_vol: 0.08, max_leverage: 3, buffer: 5}
  stopped:
    score: momentum
    portfolio: {trailing_stop: 0.15}
