"""What is a culture turning into? PhysioSpace (Lenz et al. 2013, PLoS ONE 8: e77627)."""
