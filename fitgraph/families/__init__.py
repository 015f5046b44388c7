"""Model families. Each is one file behind the interface in `base`, and one line in `registry`."""
