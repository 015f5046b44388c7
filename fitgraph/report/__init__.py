"""A result as numbers, tables, figures, text and files."""
