"""Every setting, its file and its secrets."""
