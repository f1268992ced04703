"""Backdrops: what goes on for minutes, such as a television, rain or a machine, and over which sounds are heard."""
