"""The write-ahead log: its slot, how capture packs it, and how workers decode it."""
