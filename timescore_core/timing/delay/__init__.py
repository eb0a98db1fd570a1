"""Two conditions compared: the lag between them, and the genes that differ beyond it."""
