# yaml-language-server: $schema=schema.json
# Faber's timing: hold each of five assets while it is above its ten-month average.
data:
  prices: sample:funds    # simulated
  # prices: {path: ../data/faber.parquet, yahoo: {start: 2006-01-01, symbols: [SPY, EFA, IEF, VNQ, DBC, BIL]}}
  benchmark: {weights: {SPY: 0.2, EFA: 0.2, IEF: 0.2, VNQ: 0.2, DBC: 0.2}}   # the same, untimed
universe: {symbols: [SPY, EFA, IEF, VNQ, DBC, BIL]}
features:
  define: {timed: "0.2 * monthly(close > sma(close, months))"}   # of month-end closes
costs: {bps: 5}
strategies:
  faber:
    weights: {SPY: timed, EFA: timed, IEF: timed, VNQ: timed, DBC: timed}
    params: {months: 10}
    portfolio: {rebalance: monthly, cash_symbol: BIL}            # the rest waits in bills
