"""Speed ratios and accuracy figures. Run them with `python -m benchmarks [NAME ...]`."""
