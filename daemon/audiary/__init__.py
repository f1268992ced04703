"""Audiary."""
