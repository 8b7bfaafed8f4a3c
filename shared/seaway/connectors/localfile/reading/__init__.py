"""The source's parts: which files there are, their table, their splits and their rows."""
