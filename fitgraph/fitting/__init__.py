"""Runs fits, and shares them."""
