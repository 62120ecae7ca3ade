# yaml-language-server: $schema=schema.json
# Vigilant asset allocation: the best of four risky funds if all rise, or else the best safe one.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/vaa.parquet, yahoo: {start: 2006-01-01, symbols: [SPY, EFA, VWO, AGG, LQD, IEF, SHY]}}
  benchmark: {weights: {SPY: 0.6, AGG: 0.4}}
universe: {symbols: [SPY, EFA, VWO, AGG, LQD, IEF, SHY]}
features:
  define:
    momentum: monthly(12 * ret(close, 1) + 4 * ret(close, 3) + 2 * ret(close, 6) + ret(close, 12))
    risky: symbol in ("SPY", "EFA", "VWO", "AGG")
    all_rise: cs_sum(risky and momentum <= 0) == 0
    in_play: where(all_rise, risky, not risky)
costs: {bps: 5}
strategies:
  vaa:
    score: where(in_play, momentum, -100)   # the others rank last
    portfolio: {n: 1, rebalance: monthly}
