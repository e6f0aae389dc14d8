"""Expanding a file of sentence patterns into sentences.

``{a|b}`` picks one option, and ``{name}`` picks from the line ``name = a|b``. A ``[heading]`` names
the patterns below it, and a line that begins with ``# `` is a comment.
"""

import re
from pathlib import Path

import numpy as np

_CHOICE = re.compile(r"\{([^{}]*)\}")


def expand_patterns(path: Path, draws: int, rng: np.random.Generator) -> dict[str, list[str]]:
    """The distinct sentences from `draws` of each pattern, by heading."""
    lists: dict[str, str] = {}
    sentences: dict[str, list[str]] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        if heading := re.fullmatch(r"\[(\w+)\]", line):
            own = sentences.setdefault(heading[1], [])
        elif definition := re.fullmatch(r"(\w+) = (.*)", line):
            lists[definition[1]] = definition[2]
        elif line and not line.startswith("# "):
            own += dict.fromkeys(_expand(line, lists, rng) for _ in range(draws))
    return sentences


def _expand(pattern: str, lists: dict[str, str], rng: np.random.Generator) -> str:
    def choose(match: re.Match[str]) -> str:
        if match[1] in lists:
            return "{" + lists[match[1]] + "}"
        options = match[1].split("|")
        return options[rng.integers(len(options))]

    while _CHOICE.search(pattern):
        pattern = _CHOICE.sub(choose, pattern)
    return " ".join(pattern.split())
