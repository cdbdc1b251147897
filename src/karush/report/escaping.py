"""Text from a user's file, made safe to print."""

import unicodedata
from typing import Any


def printable(text: Any) -> str:
    """The text with control characters spelled out, so that a file's content cannot steer the terminal."""
    return "".join(
        character.encode("unicode_escape").decode() if _steers(character) else character
        for character in str(text)
    )


def _steers(character: str) -> bool:
    overrides_direction = "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    return overrides_direction or unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
