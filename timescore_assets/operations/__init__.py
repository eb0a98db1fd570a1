"""What the project commands do, apart from their flags and printing."""
