"""Taught objects on disk: one versioned file each, in a folder that processes may share."""

from .folder import Changes, Library
from .object_file import Entry, Summary

__all__ = ["Changes", "Entry", "Library", "Summary"]
