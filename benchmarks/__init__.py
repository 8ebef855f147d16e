"""Benchmarks. `make bench-NAME` runs one module, `make bench` the adaptive step."""
