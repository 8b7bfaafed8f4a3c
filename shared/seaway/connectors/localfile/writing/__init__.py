"""The sink's parts: tasks stage files, and a completed checkpoint publishes them."""
