"""The journal: `writer.Journal` appends to it, and `reader.Reader` answers questions from it."""
