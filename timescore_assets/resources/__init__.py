"""What the assets talk to: the warehouse, the registry and downloads."""
