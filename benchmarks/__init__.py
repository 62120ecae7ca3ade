"""Measurements of the product: `python -m benchmarks`, and `python -m benchmarks.calibration`."""
