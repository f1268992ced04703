"""Jinja as every view uses it."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def templates_of(package: str) -> Environment:
    """Those in the package's `templates` folder, and the shared ones. They escape all text, so a user's stays text."""
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("audiary.views")])
    return Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
