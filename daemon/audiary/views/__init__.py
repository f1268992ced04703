"""The parts that read the journal and the events, and show them or pass them on."""
