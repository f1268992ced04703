"""Turns msgspec's complaints into the key at fault and what would be right. A value may be secret, so none is shown."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

import msgspec
from msgspec import inspect

from audiary.redacting import redact


def explain(error: msgspec.ValidationError, root: type) -> str:
    problem, _, path = str(error).partition(" - at `$")
    key = re.sub(r"\[(\d+)\]", lambda index: f"[{int(index[1]) + 1}]", path.strip(".`"))  # people count from 1
    whole = kind = inspect.type_info(root)
    for step in re.findall(r"\w+", re.sub(r"\[.*?\]", "", path)):
        kind = _fields(kind).get(step, kind)
    if path.endswith("]`"):
        kind = _item(kind)
    if unknown := re.search(r"unknown field `(.*)`", problem, re.DOTALL):
        wrong = f"{key}.{unknown[1]}".lstrip(".")
        return f"{redact(wrong)!r} is not a setting; {_advice(unknown[1], kind, whole)}"
    if missing := re.search(r"missing required field `(.*)`", problem):
        return f"{key} needs {missing[1]}, which is {_describe(_fields(kind)[missing[1]], missing[1])}"
    if most := re.fullmatch(r"Expected `array` of length <= (\d+)", problem):
        return f"{key} may have at most {int(most[1]):,} entries"
    if problem.startswith(("Expected", "Invalid", "Number")):
        return f"{key} must be {_describe(kind, key)}"
    return f"{key}: {problem}"  # from a table's own check


def toml_advice(text: str) -> str:
    """The likeliest reason that this text is not TOML."""
    if re.search(r"^[ \t]*```", text, re.MULTILINE):
        return "Remove the lines of ``` that were copied with it"
    if re.search(r"^[^#\n=]*=[ \t\[]*[\u2018-\u201e]", text, re.MULTILINE):
        return 'Its quotes are curly, as a word processor makes them; type them again as "straight" ones'
    return 'Lines look like name = "text", size = 1.5 or enabled = true'


def _advice(name: str, table: inspect.Type, whole: inspect.Type) -> str:
    homes = [f"under [{home}]" if home else "at the top, before any [table]" for home in _homes(name, whole)]
    if close := get_close_matches(name.lower(), _fields(table), n=1, cutoff=0.8 if homes else 0.6):
        return f"did you mean {close[0]!r}?"
    if homes:
        return f"it belongs {' or '.join(homes)}"
    return f"the settings there are {', '.join(_fields(table))}"


def _homes(name: str, table: inspect.Type, path: str = "") -> Iterator[str]:
    for key, kind in _fields(table).items():
        if key == name:
            yield f"[{path}]" if isinstance(table, inspect.CollectionType) else path
        yield from _homes(name, kind, f"{path}.{key}".lstrip("."))


def _item(kind: inspect.Type) -> inspect.Type:
    """The type within a list or an optional value."""
    if isinstance(kind, inspect.UnionType) and kind.includes_none:
        return _item(kind.types[0])
    return kind.item_type if isinstance(kind, inspect.CollectionType) else kind


def _fields(kind: inspect.Type) -> dict[str, inspect.Type]:
    kind = _item(kind)
    return {field.encode_name: field.type for field in kind.fields} if isinstance(kind, inspect.StructType) else {}


def _describe(kind: inspect.Type, key: str) -> str:
    match kind:
        case inspect.UnionType():
            return " or ".join(_describe(each, key) for each in kind.types if not isinstance(each, inspect.NoneType))
        case inspect.IntType() | inspect.FloatType():
            bounds = {"above": kind.gt, "at least": kind.ge, "below": kind.lt, "at most": kind.le}
            limits = " and ".join(f"{word} {bound:g}" for word, bound in bounds.items() if bound is not None)
            return f"a {'whole ' * isinstance(kind, inspect.IntType)}number, {limits}".rstrip(", ")
        case inspect.BoolType():
            return "true or false"
        case inspect.LiteralType():
            return "one of " + ", ".join(f'"{value}"' for value in kind.values)
        case inspect.StructType():
            return f"a table of {', '.join(_fields(kind))}"
        case inspect.CollectionType(item_type=inspect.StructType()):
            return f"a list of tables, each headed [[{key}]]"
        case inspect.CollectionType():
            return f"a list in [brackets], each item {_describe(kind.item_type, key)}"
        case inspect.DictType():
            return "a table"
        case inspect.TimeType():
            return "a time such as 22:30:00"
        case inspect.StrType(pattern=str(pattern)):
            return f"text that matches {pattern}"
        case inspect.StrType(max_length=int(length)):
            return f"text of at most {length} characters"
    return 'text in "quotes"'
