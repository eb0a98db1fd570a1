"""Can I use this batch? Each culture's contents, its date, and a verdict."""
