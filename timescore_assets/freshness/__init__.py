"""What is out of date, derived from the assets' declarations."""
