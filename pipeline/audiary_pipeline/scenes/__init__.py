"""Occurrences in; scenes, episodes and their categories out."""
