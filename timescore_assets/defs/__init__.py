"""What Dagster loads: the assets of each kind of data set, the resources, the sensor and the schedule."""
