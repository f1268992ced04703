"""Reads the learned state of Audiary 0.1, which kept every tracker's fields side by side."""

from typing import Any

ACOUSTIC = {"acoustic": "a76a6ee20add"}  # the fingerprint of the only block that it had


def split_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """The same state as version 1 of each tracker's part. The trackers' own migrations take it from there."""
    exemplars = dict(saved["exemplars"])
    exemplars["acoustic"] = exemplars.pop("values")
    states = {
        "times": {name: saved[name] for name in ("seconds", "heard", "runs")},
        "sounds": {
            "catalogue": saved["sounds"],
            "memory": _packed(exemplars, ACOUSTIC),
            "scatter": saved["scatter"],
            "pairs": saved["pairs"],
        },
        "scenes": {"categories": saved["scene_categories"]},
        "episodes": {"categories": saved["episode_categories"]},
        "alerts": {
            "routine": _packed(saved["routine"], {}),
            "strangers": _packed(saved["strangers"], {}),
            "peaks": saved["peaks"],
            "learned": saved["learned"],
            "heard": saved["heard"],
        },
    }
    return {name: {"version": 1, "features": ACOUSTIC, "state": state} for name, state in states.items()}


def _packed(fields: dict[str, bytes], fingerprints: dict[str, str]) -> dict[str, Any]:
    return {"count": len(fields["start"]) // 8, "fields": fields, "fingerprints": fingerprints}
