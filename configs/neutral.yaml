# yaml-language-server: $schema=schema.json
# A neutral long-short: momentum's top fifth against its bottom fifth, with no net beta.
data:
  prices: sample:etfs    # simulated
  # prices: {path: ../data/neutral.parquet, yahoo: {start: 2006-01-01, symbols: [XLB, XLE, XLF, XLI, XLK, XLP, XLU, XLV, XLY, EWA, EWC, EWG, EWJ, EWT, EWU, EWW, EWY, EWZ, EZA, FXI]}}
  # groups: sectors.csv  # symbol, sector. Then neutral: [sector, beta] balances each sector too
features:
  define: {momentum: "lag(close, 21) / lag(close, 252) - 1"}
costs: {bps: 5, borrow_bps: 50}
strategies:
  neutral:
    score: neutralize(momentum, vol_63d)     # the part that volatility does not explain
    portfolio: {rule: long_short, quantile: 0.2, neutral: beta, rebalance: monthly}
