"""Compares what a target holds with what its flows make of the source's rows."""
