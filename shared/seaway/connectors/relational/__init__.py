"""What the sinks for PostgreSQL and MySQL have in common. Nothing here does I/O."""
