"""Copies tables: batch jobs, and the first load of a stream."""
