"""Up and down genes, and the tests of a signature between them. All of PhysioSpace's kernels are here."""
