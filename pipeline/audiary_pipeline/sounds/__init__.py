"""Segments in, sounds and their occurrences out."""
