"""A lab's batches over time: what each one measured, when it was made, and whether it has drifted."""
