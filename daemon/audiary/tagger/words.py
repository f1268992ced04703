"""From YAMNet's scores to words for people."""

from collections.abc import Sequence

import numpy as np

from audiary_pipeline.arrays import Floats

LEAST_CONFIDENCE = 0.01  # for a word. Higher leaves more sounds with none
MOST_EFFECTS = 5
# These tell a person nothing about what made a sound, or a label below them always says more.
VAGUE = (
    "Silence", "Sound effect", "Noise", "Environmental noise", "Field recording", "Reverberation", "Echo",
    "Inside, small room", "Inside, large room or hall", "Inside, public space", "Outside, urban or manmade",
    "Outside, rural or natural", "Animal", "Domestic animals, pets", "Livestock, farm animals, working animals",
    "Wild animals",
)  # fmt: skip
# YAMNet learned from YouTube, so it hears these in everything.
BROAD = {"Speech": 0.2, "Music": 0.4, "Vehicle": 0.4}
# Families in AudioSet's hierarchy that are heard in many noises. A recurring sound gets one of their members instead.
FAMILIES = (
    "Vehicle", "Motor vehicle (road)", "Emergency vehicle", "Rail transport", "Aircraft", "Bird", "Fowl", "Tools",
    "Liquid", "Explosion", "Hands", "Wood", "Glass", "Mechanisms",
)  # fmt: skip
# And what recurs in a place is likelier to be people, pets, birds, weather, water or a household's things than a horse
# or a gun. YAMNet gives words such as "ping", "rustle", "wind" and "engine" to whatever it does not know, so they get
# no such favour. Each pair is the first and last of a run in its list of labels.
EVERYDAY = (
    ("Laughter", "Whimper"), ("Breathing", "Walk, footsteps"), ("Clapping", "Clapping"), ("Applause", "Applause"),
    ("Dog", "Caterwaul"), ("Bird", "Hoot"), ("Thunderstorm", "Rain on surface"), ("Fire", "Crackle"),
    ("Door", "Printer"), ("Liquid", "Boiling"), ("Crumpling, crinkling", "Beep, bleep"), ("Creak", "Creak"),
    ("Clicking", "Clicking"),
)  # fmt: skip
EVERYDAY_WEIGHT = 4.0  # times their score. Higher names more of a home's sounds, and fewer of a farm's or a workshop's
OTHER_SYNONYMS = {
    "Walk, footsteps": "footsteps", "Chink, clink": "clink", "Burst, pop": "pop",
    "Bird vocalization, bird call, bird song": "bird call", "Roaring cats (lions, tigers)": "roar",
}  # fmt: skip


def word(label: str) -> str:
    """The first of a label's synonyms: "Baby cry, infant cry" gives "baby cry"."""
    return OTHER_SYNONYMS.get(label) or (label if "(" in label else label.split(",")[0]).lower()


class Words:
    def __init__(self, labels: Sequence[str]) -> None:
        self._words = [word(label) for label in labels]
        self._weights = np.array([0 if label in VAGUE else BROAD.get(label, 1) for label in labels])
        self._recurring = self._weights * [label not in FAMILIES for label in labels]
        for first, last in EVERYDAY:
            self._recurring[labels.index(first) : labels.index(last) + 1] *= EVERYDAY_WEIGHT

    def effects(self, scores: Floats, *, recurring: bool) -> dict[str, float]:
        """The few likeliest words with YAMNet's own confidences, best first. Empty if it is sure of nothing."""
        weighed = scores * (self._recurring if recurring else self._weights) * (scores >= LEAST_CONFIDENCE)
        best = np.argsort(-weighed, kind="stable")[:MOST_EFFECTS]
        return {self._words[index]: round(float(scores[index]), 2) for index in best if weighed[index]}
