"""Rows and columns of any format as a matrix: its header, ids, numbers, orientation and units."""
