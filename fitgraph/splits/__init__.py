"""Which rows train and which are scored. A split is row numbers, never a copy of the data."""
