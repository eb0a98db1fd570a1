"""Figures and HTML reports, drawn from stored results."""
