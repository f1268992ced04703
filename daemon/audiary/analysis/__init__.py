"""Recordings in, a timeline out: `plan` orders them, `ticks` reads each, and `importing` feeds the one engine."""
