"""Sounds that matter in every home. This file imports nothing, so that `kinds` loads without NumPy."""
