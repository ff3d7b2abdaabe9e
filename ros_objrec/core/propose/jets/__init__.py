"""Yokono and Poggio's point features: from pixels to candidate placements."""
