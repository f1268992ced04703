"""Segments in, alerts about unusual sounds out."""
