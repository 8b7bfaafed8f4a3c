"""The benchmarks. Each takes a rig, a number of rounds and a scale, and gives its results."""
