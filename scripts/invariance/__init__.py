"""Transformations of a source tree that preserve its meaning, for check_invariance.py."""
