"""The key to pseudonyms, and the list of people who asked to be forgotten."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from ...artifacts.files import write_atomically
from ...artifacts.home import home_folder, home_secret, is_temporary
from ...artifacts.outcomes import InputError
from .names import NameReplacer

MENTION = r"(?:\B[@＠]|\bu/)\w(?:[\w.-]*\w)?(?:@\w[\w.-]*\w)?"
PSEUDONYM = r"^(p_[0-9a-f]{20})(_[0-9a-f]{6})?$"
FORGOTTEN = "[forgotten]"
_IS_PSEUDONYM, _MENTION = re.compile(PSEUDONYM).match, re.compile(MENTION)
_FORGOTTEN, _FORGOTTEN_IN, _FORMAT = "forgotten", "forgotten-in", "format 1"
IN_MEMORY = Path("tables given from Python")
"""Stands for every dataset of DataFrames, since those have no lasting path."""

Secrets = dict[str, Path]
"""The file of the ``key``, if pseudonyms or forgetting need it, and any lists of the forgotten."""


def as_mention(name: str) -> str:
    """Spell a name as one word that can follow an @: ``Ann Lee`` gives ``Ann_Lee``."""
    return name if _MENTION.fullmatch(f"@{name}") else "_".join(re.findall(r"\w+", name))


def lasting_path(dataset: Path) -> Path:
    return IN_MEMORY if is_temporary(dataset) else dataset


def list_path(dataset: Path | None) -> Path:
    """The list of those forgotten in `dataset` alone or, with None, in every dataset."""
    if dataset is None:
        return home_folder() / _FORGOTTEN
    name = hashlib.sha256(bytes(lasting_path(dataset))).hexdigest()
    return home_folder() / _FORGOTTEN_IN / name


def anyone_forgotten() -> bool:
    return any((home_folder() / name).exists() for name in (_FORGOTTEN, _FORGOTTEN_IN))


def find_secrets(dataset: Path | None = None, pseudonymise: bool = False) -> Secrets:
    """The secrets that apply to `dataset`. A single file follows the list of its folder too."""
    lists = {"forgotten": list_path(None)}
    if dataset:
        lists["forgotten here"] = list_path(dataset)
        lists |= {"forgotten in folder": list_path(dataset.parent)} if dataset.is_file() else {}
    if anyone_forgotten() and not (key := home_folder() / "key").exists():
        raise InputError(
            f"{key} is missing, and the list of forgotten users cannot be read without it: "
            "restore it"
        )
    lists = {name: path for name, path in lists.items() if path.exists()}
    return {"key": home_secret("key"), **lists} if lists or pseudonymise else {}


@dataclass(frozen=True)
class Forgotten:
    """The key to pseudonyms, and those of forgotten ids and (after an @) of forgotten names."""

    key: bytes
    listed: frozenset[str]

    def pseudonym(self, name: str) -> str:
        """Names that differ in case share a first part, so mentions still find their user."""
        if _IS_PSEUDONYM(name):
            return name
        lower = name.lower()
        return f"p_{self._hash(lower, 10)}" + (f"_{self._hash(name, 3)}" if lower != name else "")

    def pseudonyms(self, names: pl.Series) -> pl.Series:
        distinct = names.drop_nulls().unique()
        hidden = pl.Series([self.pseudonym(name) for name in distinct], dtype=pl.String)
        return names.replace_strict(distinct, hidden, default=None, return_dtype=pl.String)

    def has(self, user: str) -> bool:
        return bool(self.listed) and self.pseudonym(user) in self.listed

    def scrub(self, text: str) -> str:
        """Replace the names of forgotten people, wherever they stand as a word or in a link."""
        return self._scrub(text)

    @cached_property
    def _scrub(self) -> Callable[[str], str]:
        return self.scrubber([], everyone=False, language="en")

    def scrubber(self, known: list[str], everyone: bool, language: str) -> Callable[[str], str]:
        """Return a function that hides the forgotten in a text.

        With `everyone`, it also gives every mention and every `known` name its pseudonym.
        Without, a known name is left whole, even if a forgotten one is a part of it.
        """

        def is_forgotten(name: str) -> bool:
            return bool(self.listed) and "@" + self.pseudonym(name.lower()) in self.listed

        def hide(name: str) -> str | None:
            if is_forgotten(name) or is_forgotten(name := as_mention(name) or name):
                return FORGOTTEN
            return self.pseudonym(name.lower()) if everyone else None

        def hide_mention(mention: re.Match[str]) -> str:
            hidden = hide(re.sub(r"^([@＠]|u/)", "", mention[0]))
            return f"@{hidden}" if hidden else mention[0]

        hide_names = NameReplacer(known, hide, is_forgotten if self.listed else None, language)

        def scrub(text: str) -> str:
            if "@" in text or "u/" in text or "＠" in text:
                text = _MENTION.sub(hide_mention, text)
            return hide_names(text)

        return scrub if everyone or self.listed else str

    def including(self, ids: set[str], names: set[str]) -> Forgotten:
        mentions = {
            "@" + re.sub(PSEUDONYM, r"\1", self.pseudonym(name.lower())) for name in ids | names
        }
        return Forgotten(self.key, self.listed | set(map(self.pseudonym, ids)) | mentions)

    def save(self, dataset: Path | None) -> None:
        """Add these people to the list of `dataset` or, with None, of every dataset."""
        path = list_path(dataset)
        listed = self.listed.union(_read_list(path) if path.exists() else ())
        write_atomically(path, "\n".join([_FORMAT, *sorted(listed)]).encode())

    def _hash(self, name: str, size: int) -> str:
        return hashlib.blake2b(
            name.encode(errors="replace"), key=self.key, digest_size=size
        ).hexdigest()


def load_forgotten(secrets: Secrets) -> Forgotten:
    key = secrets["key"].read_bytes().strip() if secrets else b""
    lists = (_read_list(path) for name, path in secrets.items() if name != "key")
    return Forgotten(hashlib.sha512(key).digest(), frozenset().union(*lists))


def _read_list(path: Path) -> list[str]:
    version, *listed = path.read_text().splitlines()
    if version != _FORMAT:
        raise InputError(f"{path} is of another format: upgrade riskweave")
    return listed
