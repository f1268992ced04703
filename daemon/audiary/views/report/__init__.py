"""How long and how often each named sound was heard, day by day."""
