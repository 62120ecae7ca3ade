"""What is kept on disk: run directories and the cache."""
