"""The time grid. Everything in the pipeline is timed by counting these."""

RATE = 16_000  # samples a second, mono
FRAME = 400  # samples in a frame: 25 ms
HOP = 200  # samples between frames
FRAMES_PER_TICK = 8
TICK = HOP * FRAMES_PER_TICK  # samples in a tick: 100 ms, the step of an occurrence's edges
TICKS_PER_SECOND = RATE // TICK
SEGMENT_TICKS = 10  # a segment lasts 1 s
STEP_TICKS = 5  # and the next starts 0.5 s later
LONGEST_VISIT_SECONDS = 600  # seconds in a recorder's visit. In longer recordings, scenes are cut by their sounds
BEAT_SECONDS = 10  # seconds between *beats*, on which anything slower than labelling happens
BEAT_TICKS = BEAT_SECONDS * TICKS_PER_SECOND
