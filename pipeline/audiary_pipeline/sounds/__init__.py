"""Segments in, sounds and their occurrences out.

Live, the `model` scores each segment, the `decoder` joins them into occurrences, and the `reporter` makes the events.
Every few minutes a `refit` does the learning:

1. `takes` cuts the new segments into stretches of one sound, and `spells` finds what has gone on for minutes.
2. `clustering` updates the clusters of the takes in the `memory`, and `labels` gives each cluster its sound.
3. A new model is fitted to those, and to the examples that the user gave (`edits`).

The `learner` then has the decoder go over the window again, which is hindsight.
"""
