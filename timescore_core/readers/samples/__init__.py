"""Sample names, the fields in them, and sample sheets."""
