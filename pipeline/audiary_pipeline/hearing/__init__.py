"""Ticks in, segments out: what stands above the background, described for comparison."""
