"""From a time course to a validated, registered reference."""
