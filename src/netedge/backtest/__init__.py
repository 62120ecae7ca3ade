"""From a config and its data to results: variants, tuning, and trading them in batches."""
