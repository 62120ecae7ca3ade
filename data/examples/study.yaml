# yaml-language-server: $schema=../../configs/schema.json
# Every kind of input in one study. All names and figures in this folder are invented.
data:
  prices: prices.csv
  features: {path: fundamentals.csv, lag: 2M, max_age: 6M}
  groups: groups.csv
  benchmark: benchmark.csv
  risk_free: risk_free.csv
universe:
  membership: membership.csv
  where: raw_close > 5
  delisting_return: -0.3
label: {horizon: 5}
portfolio: {rule: top_n, n: 2, rebalance: weekly}
strategies:
  value:
    score: demean(book_to_price, by=sector)
  imported:
    predictions: predictions.csv
