"""Counting by place: each item on a shelf once, however the camera moves along it."""

from .panorama import panorama
from .places import Place
from .shelf import Doubt, Shelf, Survey

__all__ = ["Doubt", "Place", "Shelf", "Survey", "panorama"]
