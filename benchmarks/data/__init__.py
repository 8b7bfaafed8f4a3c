"""The rows and changes that the benchmarks move."""
