"""Word lists: criteria files, LIWC dictionaries and Empath's table."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import PositiveInt

from ...artifacts.outcomes import InputError, Noted
from ...artifacts.params import Params
from ..caching import cached_task
from ..ingest.streams import read_text
from ..text.phrases import Phrase
from ..text.tokenise import split_words

LEXICONS = Path(__file__).with_name("lexicons")
CRITERIA_SETS = ("conduct", "iradical")
_EMPATH = {
    "affective": "positive_emotion negative_emotion anger joy disgust surprise affection",
    "personal concern": "work achievement leisure home money family friends",
}
_TRAITS = (
    r"relig|health|politic|ethnic|illness|wellness|mental|substance|sexual|^bio$|anx|sad|^physical$"
)

Lexicon = dict[str, Any]
"""`phrases`, and for each its `entries` (as written) and `names`; the names to `average`."""


class ContextParams(Params):
    criteria: str = "conduct"
    """conduct, iradical, or a criteria file of your own."""
    liwc: str | None = None
    """A LIWC .dic to take categories from, in place of the open lexicons."""
    traits: list[str] = []
    """LIWC categories of religion, health, politics or origin to count all the same."""
    knowledge: str | None = None
    """A table with the columns term and entity, to link posts to."""
    spacy: str | None = None
    """A spaCy pipeline, by name or folder, for entities and parts of speech."""
    topics: PositiveInt = 20
    """The number of topics in the social personality graph."""


@cached_task
def read_criteria(path: Path) -> Lexicon:
    """Read a file of criteria, in the format explained at the top of ``lexicons/conduct.txt``."""
    lexicon: Lexicon = {"names": [], "entries": [], "phrases": [], "average": []}
    sets: dict[str, str] = {}
    name = ""
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        where = f"{path.name}, line {number}"
        if not line or re.match(r"#(\s|#|$)", line):
            continue
        if header := re.fullmatch(r"\[(.+)\]", line):
            name = header[1].strip()
        elif defined := re.fullmatch(r"(@\w+)\s*=\s*(.+)", line):
            sets[defined[1]] = re.sub(r"\s*\|\s*", "|", defined[2])
        else:
            if unknown := set(re.findall(r"@\w+", line)) - sets.keys():
                raise InputError(f"{where}: {min(unknown)} is not defined above")
            for entry in filter(None, map(str.strip, re.split(r"[,;\t]", line))):
                spelt = re.sub(r"@\w+", lambda found: sets[found[0]], entry)
                _add(lexicon, name or path.stem, entry, _parse(spelt.removeprefix("-"), where))
    if not lexicon["phrases"]:
        raise InputError(f"{path.name} holds no entries")
    averaged = sets.get("@average", "").split("|")
    return lexicon | {
        "average": [n for n in dict.fromkeys(lexicon["names"]) if n.split()[0] in averaged]
    }


@cached_task
def open_categories(cognitive: Path) -> Lexicon:
    """Load the word categories that need no licence.

    Affect and personal concerns from Empath's table (Fast et al., 2016), and `cognitive`.
    """
    lexicon = read_criteria(cognitive)
    lexicon["names"] = [f"cognitive: {name}" for name in lexicon["names"]]
    spec = find_spec("empath")  # not imported: only its table is wanted
    assert spec and spec.origin
    table = read_text(Path(spec.origin).parent / "data" / "categories.tsv")
    words = {row[0]: row[1:] for row in (line.split("\t") for line in table.splitlines())}
    for family, names in _EMPATH.items():
        for name in names.split():
            # One entry, so that two spellings of a stem count once.
            single = sorted({word.lower() for word in words[name] if word.isalpha()})
            _add(lexicon, f"{family}: {name.replace('_', ' ')}", name, [single])
    return lexicon


@cached_task
def read_liwc(path: Path, traits: list[str]) -> Noted[Lexicon]:
    """Read a LIWC dictionary.

    Between two lines of %, each category's number and name; then each word and its numbers.
    """
    parts = re.split(r"(?m)^\s*%\s*$", read_text(path))
    if len(parts) != 3:
        raise InputError(f"{path.name} is no LIWC dictionary: it needs two lines that hold only %")
    names = dict(re.findall(r"(?m)^\s*(\d+)\s+([^\s(]+)", parts[1]))
    wanted = [name.lower() for name in traits]
    aside = [n for n in names.values() if re.search(_TRAITS, n.lower()) and n.lower() not in wanted]
    words: dict[str, list[str]] = {name: [] for name in names.values() if name not in aside}
    lexicon: Lexicon = {"names": [], "entries": [], "phrases": []}
    unread = 0
    for line in filter(str.strip, parts[2].lower().splitlines()):
        if not (row := re.fullmatch(r"\s*([^\W_][\w'* ]*?)((?:\s+\d+)+)\s*", line)):
            unread += 1
            continue
        for name in [names[n] for n in row[2].split() if names.get(n) in words]:
            if " " in row[1]:
                _add(lexicon, name, row[1], [[word] for word in row[1].split()])
            else:
                words[name].append(row[1])
    for name in filter(words.get, words):
        _add(lexicon, name, name, [words[name]])
    if not lexicon["phrases"]:
        raise InputError(f"{path.name} holds no usable entries")
    notes = [f"{path.name}: {unread:,} entries set aside: they are not plain words"] * bool(unread)
    notes += [
        f"{path.name}: not counted unless named in context.traits: {', '.join(aside)}"
    ] * bool(aside)
    return Noted(lexicon, notes)


@cached_task
def knowledge_terms(rows: pl.DataFrame) -> Lexicon:
    lexicon: Lexicon = {"names": [], "entries": [], "phrases": []}
    for term, entity, words in zip(
        rows["term"], rows["entity"], split_words(rows["term"]).to_list(), strict=True
    ):
        if words:
            _add(lexicon, entity, term, [[word] for word in words])
    return lexicon


def _add(lexicon: Lexicon, name: str, entry: str, phrase: Phrase) -> None:
    for key, value in (("names", name), ("entries", entry), ("phrases", phrase)):
        lexicon[key].append(value)


def _parse(entry: str, where: str) -> Phrase:
    phrase: Phrase = []
    for place in re.sub(r"\s*\|\s*", "|", entry).split():
        choices = place.split("|")
        if place == "_" and phrase:
            phrase.append([])
            continue
        if re.fullmatch(r"[a-z]+\*?(\|[a-z]+\*?)*", place):  # the tokeniser takes a millisecond
            phrase.append(choices)
            continue
        words = split_words(pl.Series(choices)).to_list()
        if place == "_" or not all(words) or (len(words) > 1 and max(map(len, words)) > 1):
            raise InputError(f"{where}: {place!r} is not a word or a choice of single words")
        phrase += [[word] for word in words[0][:-1]]  # as in far-right
        phrase.append([w[-1] + "*" * c.endswith("*") for c, w in zip(choices, words, strict=True)])
    return phrase
