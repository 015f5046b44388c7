"""Metrics, the rules that turn probabilities into answers, and intervals."""
