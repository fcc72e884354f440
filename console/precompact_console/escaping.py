"""Names and messages come from users, and must not act on the terminal."""

import re

# What a terminal would act on, or could not encode.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escaped_lines(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def escaped(text: str) -> str:
    """For a name: one line, with nothing in it that does not show."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
