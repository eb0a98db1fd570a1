"""The Dagster assets. Each loads what it needs, calls the core, and says what to store."""
