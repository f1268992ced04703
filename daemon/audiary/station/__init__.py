"""A source's engine and taps, and the one thread that may touch them."""
