"""Reads the learned state of Audiary 0.1, which kept every tracker's fields side by side."""

from typing import Any


def split_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """The same state as version 1 of each tracker's part. The trackers' own migrations take it from there."""
    exemplars = dict(saved["exemplars"])
    exemplars["acoustic"] = exemplars.pop("values")
    states = {
        "times": {name: saved[name] for name in ("seconds", "heard", "runs")},
        "sounds": {
            "catalogue": saved["sounds"],
            "memory": _packed(exemplars),
            "scatter": saved["scatter"],
            "pairs": saved["pairs"],
        },
        "scenes": {"categories": saved["scene_categories"]},
        "episodes": {"categories": saved["episode_categories"]},
        "alerts": {
            "learned": saved["learned"],
            "heard": saved["heard"],
        },
    }
    return {name: {"version": 1, "state": state} for name, state in states.items()}


def _packed(fields: dict[str, bytes]) -> dict[str, Any]:
    return {"count": len(fields["start"]) // 8, "fields": fields}
