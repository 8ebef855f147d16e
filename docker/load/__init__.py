"""Load tests: simulated examinees, two ways to drive them, and the checks made afterwards."""
