"""From a cohort's files to its results on every model. Each cohort is a partition."""
