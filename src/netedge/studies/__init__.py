"""The only layer that chains stages."""
