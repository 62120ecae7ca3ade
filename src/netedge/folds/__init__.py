"""Training and test ranges of bars, with purging."""
