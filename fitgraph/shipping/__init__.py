"""The chosen model: refitted, saved, and predicting new files."""

from .refitting import refit

__all__ = ["refit"]  # stored models ask for it by this name
