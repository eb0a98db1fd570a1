"""Files and in-memory tables to a `Study`."""
