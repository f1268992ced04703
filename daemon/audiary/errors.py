"""The one error that users see."""


class AudiaryError(Exception):
    """Something that the user can put right. Its text is one line that names the cause."""
