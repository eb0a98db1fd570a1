"""The cache under the assets: each result in a folder named by the fingerprint of its inputs."""
