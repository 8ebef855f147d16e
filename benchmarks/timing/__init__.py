"""The parts of `benchmarks.everything`."""
