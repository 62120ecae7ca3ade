"""Simulated data, so that every example runs offline."""
