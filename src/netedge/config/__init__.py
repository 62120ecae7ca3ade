"""The experiment file: reading it, checking it and writing it back."""
