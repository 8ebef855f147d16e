"""Work outside requests: jobs, maintenance and the demo's data."""
