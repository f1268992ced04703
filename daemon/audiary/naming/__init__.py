"""What a user tells Audiary about sounds and categories: names, merges, and examples to learn from."""
