"""Whether a PhysioScore is more than chance, by permutation of sample labels."""
