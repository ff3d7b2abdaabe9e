"""From a straightened picture to a tested model."""
