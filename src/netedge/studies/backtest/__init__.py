"""From a study to its results: variants, tuning, and trading them in batches."""
