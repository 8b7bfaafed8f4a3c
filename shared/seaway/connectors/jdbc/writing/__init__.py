"""How the sink stages rows, and writes them with their receipt."""
