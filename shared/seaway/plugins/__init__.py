"""Code that jobs bring: how it is copied, loaded apart from other code, counted and released."""
