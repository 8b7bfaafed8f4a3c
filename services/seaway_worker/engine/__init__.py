"""The Spark session, and what passes between its driver and its tasks."""
