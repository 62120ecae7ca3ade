"""Files to arrays: prices, features, predictions, groups and the universe."""
