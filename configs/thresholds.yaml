# yaml-language-server: $schema=schema.json
# A model that flips every bar, and what thresholds do about its costs. The asset and the
# predictions are simulated; put your own files in their place.
data:
  prices: sample:coin
label: {horizon: 1}
evaluation: {train_size: 2Y, val_size: 1Y}
portfolio: {rule: threshold}
costs: {bps: 10}
strategies:
  every_flip:                   # trades on any prediction, however small
    predictions: sample:coin_predictions
    portfolio: {enter: 0.000001}
  round_trip:                   # the default: only on those that would pay for the round trip
    predictions: sample:coin_predictions
  sticky:                       # and then holds until the prediction changes sign
    predictions: sample:coin_predictions
    portfolio: {exit: 0}
  tuned:                        # both thresholds chosen on the two years before
    predictions: sample:coin_predictions
    tune:
      grid: {portfolio.enter: "0.002..0.008:0.001", portfolio.exit: "0..0.008:0.002"}
      where: exit <= enter
