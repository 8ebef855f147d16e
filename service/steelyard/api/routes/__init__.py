"""Each module here declares routes with `api.routing.route`, and is found by itself."""
