"""The steps of two papers by Cai, Lu and Hanjalic, as pure functions on arrays, one module for each.

They are *Unsupervised Content Discovery in Composite Audio* (2005), whose equation numbers are used unless a year is
given, and *Co-clustering for Auditory Scene Categorization* (2008). docs/papers.md gives the readings chosen.
"""
