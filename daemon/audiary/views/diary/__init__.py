"""The diary: a day of the journal, as a person wants to read it."""
