"""Changes in expression as PhysioScores, with the genes behind them."""
