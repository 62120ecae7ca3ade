"""Files to long tables. All that knows of layouts is here, and nothing that knows of backtests."""
