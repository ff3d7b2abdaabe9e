"""Objects without texture, proposed by their lines, cross ratios and flat regions."""
