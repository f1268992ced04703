"""Audiary's mathematics and engine: samples in, frozen events out, with no I/O, threads or clock.

This file imports nothing, so that `events`, `settings` and `units` load without NumPy or Numba.
"""
