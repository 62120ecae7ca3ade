"""Terminal output and pages, made from a run's files alone."""
