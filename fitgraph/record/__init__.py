"""A finished run as plain data, and how it is saved and loaded."""
