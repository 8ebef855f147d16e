"""From table columns to model inputs."""
