"""Applies a source's cached changes to a pipeline's target."""
