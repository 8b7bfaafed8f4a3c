"""What the sinks for databases have in common. Nothing here does I/O."""
