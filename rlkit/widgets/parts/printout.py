"""Catching what a student's function prints while a widget runs it."""

import io

MOST_LINES = 12
MOST_CHARACTERS = 4_000


class Printout(io.TextIOBase):
    """A stream that keeps only its end, since a print in a loop can write millions of lines."""

    def __init__(self) -> None:
        self.end = ""
        self.lines = 0

    def write(self, text: str) -> int:
        self.end = (self.end + text)[-MOST_CHARACTERS:]
        self.lines += text.count("\n")
        return len(text)

    def __str__(self) -> str:
        kept = self.end.splitlines()[-MOST_LINES:]
        if self.lines > len(kept):
            kept.insert(0, f"The last {len(kept)} of {self.lines:,} printed lines:")
        return "\n".join(kept)
