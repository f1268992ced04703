"""Where each value sits in a frame's row, a tick's row and a segment's row."""

from typing import Final

FFT_SIZE: Final = 512
BANDS: Final = 8
MFCC_COUNT: Final = 8
MEL_BANDS: Final = 40
FINE_BANDS: Final = MEL_BANDS // 2  # pairs of those

# A frame: the 29 features, then the log-mel bands. These also index a tick's MEAN, and `tick[VARIANCE]`.
ENERGY: Final = 0  # dB
ZERO_CROSSING_RATE: Final = 1  # crossings a sample
BRIGHTNESS: Final = 2  # Hz
BANDWIDTH: Final = 3  # Hz
HARMONICITY: Final = 4
MFCC: Final = slice(5, 5 + MFCC_COUNT)
BAND_RATIO: Final = slice(MFCC.stop, MFCC.stop + BANDS)
BAND_FLUX: Final = slice(BAND_RATIO.stop, BAND_RATIO.stop + BANDS)
FEATURES: Final[int] = BAND_FLUX.stop
LOG_MEL: Final = slice(FEATURES, FEATURES + MEL_BANDS)  # dB
VALUES: Final[int] = LOG_MEL.stop

# A tick, over its 8 frames.
MEAN: Final = slice(0, VALUES)
VARIANCE: Final = slice(VALUES, 2 * VALUES)
POWER: Final = slice(VARIANCE.stop, VARIANCE.stop + MEL_BANDS)  # mean linear power in each mel band
A_POWER: Final[int] = POWER.stop  # mean A-weighted power: 0.5 for a full-scale sine at 1 kHz
PEAK: Final = A_POWER + 1  # the largest absolute sample
# The strongest new tone in each of two registers, in every second frame: [SLOTS, REGISTERS, 3]. The three are
# its pitch in Hz, its power, and the power of all that is new in its register.
SLOTS: Final = 4
REGISTERS: Final = 2
TONES: Final = slice(PEAK + 1, PEAK + 1 + SLOTS * REGISTERS * 3)
WIDTH: Final[int] = TONES.stop

# A segment: MEAN as in a tick, then the standard deviations.
DEVIATION: Final = slice(VALUES, 2 * VALUES)
SEGMENT_WIDTH: Final = 2 * VALUES

FLOOR: Final = 1e-14  # the least power that is put in dB: -140
LOUDEST: Final = 32768.0  # samples are clipped here, so that no power overflows
