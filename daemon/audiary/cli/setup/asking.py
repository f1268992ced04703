import sys


def ask(question: str) -> str:
    """Empty at the end of the input, which leaves every step out."""
    print(question, end=" ", flush=True)
    line = sys.stdin.readline()
    if not sys.stdin.isatty():
        print()
    return line.strip()


def agrees(question: str) -> bool:
    return ask(f"{question} [y/N]").lower() in ("y", "yes")
