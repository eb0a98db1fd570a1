"""Registered models name this package's `pyfunc` as their loader, so that module cannot move."""
