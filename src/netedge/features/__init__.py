"""The expression language, the built-in feature sets and labels."""
