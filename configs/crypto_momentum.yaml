# yaml-language-server: $schema=schema.json
# Crypto momentum: long or short a perpetual future by its last 30 days, paying its funding.
data:
  prices: sample:coin    # simulated
  # prices: {path: ../data/crypto_momentum.parquet, yahoo: {start: 2018-01-01, symbols: [BTC-USD]}}
costs:
  bps: 5
  # With real prices, give the exchange's file of payments here: timestamp, symbol, rate.
  funding: sample:coin_funding
strategies:
  crypto_momentum:
    score: daily(ret(close, days))      # so that it counts days on hourly bars too
    params: {days: 30}
    portfolio: {rule: crossover}        # long above zero, and short below it
