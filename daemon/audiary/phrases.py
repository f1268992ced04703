"""Numbers and gaps as a diary gives them."""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def roughly(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if seconds < 59.5:
        return f"{max(round(seconds), 1)} s"
    return " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)


def deafness(reason: str) -> str:
    return reason if reason in ("erased", "not recorded") else f"not listening: {reason}"


def decibels(level: float) -> str:
    return f"{round(level)} dB"
