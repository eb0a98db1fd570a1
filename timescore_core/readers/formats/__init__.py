"""One file or object in each supported format, as a matrix or a plain table."""
