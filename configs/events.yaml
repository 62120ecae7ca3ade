# yaml-language-server: $schema=schema.json
# An event study: what follows a sharp drop?
# Run it with: bt events configs/events.yaml
data:
  prices: sample:etfs    # simulated
  # prices: {path: ../data/events.parquet, yahoo: {start: 2006-01-01, symbols: [XLB, XLE, XLF, XLI, XLK, XLP, XLU, XLV, XLY, EWA, EWC, EWG, EWJ, EWT, EWU, EWW, EWY, EWZ, EZA, FXI]}}
evaluation: {holdout_start: 2024-01-01}
features:
  define: {shock: "ret(close, 1) / lag(std(ret(close, 1), 63), 1)"}   # in usual daily moves
events:
  when: shock < -3
  window: -5..60          # bars from the event; it is known at the close of bar 0
  by: ret(close, 126)     # do past winners recover better than past losers?
  quantiles: 3
  against: beta           # the return less its beta times the benchmark's
costs: {bps: 10}
strategies:               # bt events ignores these; bt run shows what is left after costs
  rebound: {score: "-ret(close, 5)", portfolio: {n: 10, rebalance: weekly}}
