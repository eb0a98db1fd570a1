"""Where a data set's files come from: a folder, an address or GEO."""
