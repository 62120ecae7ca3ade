"""Holdings through time: fills, drift, gaps, trades and gross returns."""
