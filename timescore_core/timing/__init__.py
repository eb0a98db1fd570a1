"""How far along is a sample? Gene selection, the trajectory, validation, scores and delay."""
