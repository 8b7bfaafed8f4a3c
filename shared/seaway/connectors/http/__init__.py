"""The `Http` source."""
