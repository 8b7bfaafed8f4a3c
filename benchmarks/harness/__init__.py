"""How work is run, measured and reported."""
