"""Cameras, homographies, boxes, depth and poses."""
