"""The cost terms. The loop keeps these as numbers, and the tables as `cost_` and their `TERMS`."""

TERMS = ("bps", "spread", "commission", "impact", "borrow", "financing", "funding")
BPS, SPREAD, COMMISSION, IMPACT, BORROW, FINANCING, FUNDING = range(len(TERMS))
"""Those up to `IMPACT` are paid on trades, and the rest on holdings."""
