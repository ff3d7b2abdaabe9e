"""The one exception that the core raises on purpose."""


class ObjrecError(Exception):
    """A refusal. The message names the cause and the remedy."""
