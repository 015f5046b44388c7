"""The values that a family is searched over. A shipped model holds none of this."""
