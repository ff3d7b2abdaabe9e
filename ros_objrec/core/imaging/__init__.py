"""Image operations that know nothing of objects."""
