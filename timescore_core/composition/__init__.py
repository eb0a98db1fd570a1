"""What is in the dish: the share of a sample's RNA that each cell type gives."""
