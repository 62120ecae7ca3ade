"""Where work runs: tasks, the cluster, the cache and memory."""
