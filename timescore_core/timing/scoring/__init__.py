"""A cohort on a reference: each sample's time, interval and status."""
