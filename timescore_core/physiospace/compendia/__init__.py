"""Tissue signatures, and how they are built from an atlas."""
