"""Segments in, sounds and their occurrences out.

Live, `labelling` gives each segment the sound of the nearest centroid, and `spans` joins those into occurrences.
Every few minutes a `refit` does the learning:

1. `takes` cuts the new segments into stretches of one sound, and pools each into a vector.
2. `metric` and `spaces` learn how to compare those vectors.
3. `clustering` updates the clusters, and `grouping` decides which of them are one sound.

Then `catalogue` passes the lasting ids on to the groups, and `memory` thins out the old takes. What the user teaches or
corrects (`edits`) is kept as `pins`. The glossary in docs/architecture.md has the special words.
"""
