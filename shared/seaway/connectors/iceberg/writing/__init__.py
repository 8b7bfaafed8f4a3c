"""The sink's parts: tasks stage files and orders, and a completed checkpoint commits them."""
