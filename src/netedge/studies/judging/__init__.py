"""What results are worth: the summary, the verdict and its tests, the search for look-ahead."""
