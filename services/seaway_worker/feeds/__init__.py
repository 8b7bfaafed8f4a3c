"""Follows sources that can be read again, and so have no cache."""
