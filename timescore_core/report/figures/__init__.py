"""One function a figure. Each takes result objects and gives a `Plate`."""
