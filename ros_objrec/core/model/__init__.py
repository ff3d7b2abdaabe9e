"""An object as recognition knows it: a surface with print on it, which can be drawn."""
