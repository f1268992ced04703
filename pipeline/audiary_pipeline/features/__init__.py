"""Samples become frames, frames become ticks, and ticks become segments.

Nothing is imported here, so that `layout` can be read without loading Numba.
"""
