"""The timing model, and how it is built from a time course."""
