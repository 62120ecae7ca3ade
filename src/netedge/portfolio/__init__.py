"""Rules that turn scores into target weights, and when they are asked."""
