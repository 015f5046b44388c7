"""Errors, findings, limits, format versions, array helpers and the wording of numbers."""
