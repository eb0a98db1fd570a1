"""A reference's accuracy on lines that it was refitted without."""
