"""Whether an edge is real: the test, the count of trials, and the search for look-ahead."""
