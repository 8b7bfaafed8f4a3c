"""Streaming queries that many pipelines share."""
