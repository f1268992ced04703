"""The rules in the settings, which raise alerts on a named sound, a level, or a sound that stays away."""
