# yaml-language-server: $schema=schema.json
# 990 moving-average crossovers on one simulated asset, long and short. Each pair is chosen on
# 180 days and traded on the next 180. For real prices, add --prices FILE.
data:
  prices: sample:coin
evaluation: {anchor: start, train_size: 180D, val_size: 180D, isolate_windows: true}
costs: {bps: 10}
strategies:
  crossover:
    score: sma(close, fast) - sma(close, slow)
    portfolio: {rule: crossover}
    tune:
      grid: {params.fast: 5..49, params.slow: 5..49}
      where: fast < slow
      metric: sharpe_net
