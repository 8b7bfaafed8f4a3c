"""Long-lived Spark tasks that follow caches, each for many pipelines."""
