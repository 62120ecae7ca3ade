"""Every metric that is stated of a strategy, in one registry."""
