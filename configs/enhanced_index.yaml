# yaml-language-server: $schema=schema.json
# An enhanced index: lean towards momentum, within a tracking error of 3% a year.
# Its solver needs the optimize extra.
data:
  prices: sample:etfs    # simulated
  # prices: {path: ../data/enhanced_index.parquet, yahoo: {start: 2006-01-01, symbols: [XLB, XLE, XLF, XLI, XLK, XLP, XLU, XLV, XLY, EWA, EWC, EWG, EWJ, EWT, EWU, EWW, EWY, EWZ, EZA, FXI]}}
  # benchmark: {weighting: mkt_cap}   # by default, the index holds all symbols equally
costs: {bps: 5}
strategies:
  enhanced_index:
    score: lag(close, 21) / lag(close, 252) - 1
    portfolio:
      rule: optimize
      ic: 0.03                             # the correlation of scores with returns that you expect
      tracking_error: 0.03
      active: {symbol: 0.02, beta: 0.05}   # how far it may stray from the index
      rebalance: quarterly
