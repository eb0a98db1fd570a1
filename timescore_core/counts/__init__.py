"""Statistics of read counts: normalisation, dispersions, the likelihood-ratio test and the VST."""
