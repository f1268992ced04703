"""The parts that see one source's samples and events."""
