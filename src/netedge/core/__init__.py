"""Types, errors and helpers that every layer shares."""
