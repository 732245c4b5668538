"""Networks' outputs on fixed inputs."""
