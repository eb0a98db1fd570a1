"""Makes `results/` say what the store holds for the present inputs."""
