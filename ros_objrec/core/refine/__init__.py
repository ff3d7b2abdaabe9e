"""One optimiser, for which print, edges, silhouette, depth and points are terms."""
