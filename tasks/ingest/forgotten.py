"""The key to pseudonyms, and the list of people who asked to be forgotten."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from riskweave.artifacts.files import home_folder, home_secret, publish
from riskweave.artifacts.outcomes import InputError

MENTION = r"(?:\B@|\bu/)\w(?:[\w.-]*\w)?(?:@\w[\w.-]*\w)?"
PSEUDONYM = r"^(p_[0-9a-f]{20})(_[0-9a-f]{6})?$"
_IS_PSEUDONYM, _MENTION = re.compile(PSEUDONYM).match, re.compile(MENTION)
_FORGOTTEN, _FORMAT = "forgotten", "format 1"

Secrets = dict[str, Path]
"""The file of the ``key``, if pseudonyms or forgetting need it, and that of the ``forgotten``."""


def find_secrets(pseudonymise: bool = False) -> Secrets:
    if (forgotten := home_folder() / _FORGOTTEN).exists():
        if not (key := forgotten.with_name("key")).exists():
            raise InputError(
                f"{key} is missing, and {forgotten} cannot be read without it: restore it"
            )
        return {"key": key, "forgotten": forgotten}
    return {"key": home_secret("key")} if pseudonymise else {}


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

    def scrub(self, text: str, everyone: bool = False) -> str:
        def replace(mention: re.Match[str]) -> str:
            hidden = "@" + self.pseudonym(mention[0].removeprefix("u/").removeprefix("@").lower())
            return "@[forgotten]" if hidden in self.listed else hidden if everyone else mention[0]

        return _MENTION.sub(replace, text)

    def including(self, ids: set[str], names: set[str]) -> "Forgotten":
        mentions = {
            "@" + re.sub(PSEUDONYM, r"\1", self.pseudonym(name.lower())) for name in ids | names
        }
        return Forgotten(self.key, self.listed | set(map(self.pseudonym, ids)) | mentions)

    def save(self) -> None:
        publish(home_folder(), {_FORGOTTEN: "\n".join([_FORMAT, *sorted(self.listed)]).encode()})

    def _hash(self, name: str, size: int) -> str:
        return hashlib.blake2b(
            name.encode(errors="replace"), key=self.key, digest_size=size
        ).hexdigest()


def load_forgotten(secrets: Secrets) -> Forgotten:
    key = secrets["key"].read_bytes().strip() if secrets else b""
    version, *listed = (
        secrets["forgotten"].read_text().splitlines() if "forgotten" in secrets else [_FORMAT]
    )
    if version != _FORMAT:
        raise InputError(f"{secrets['forgotten']} is of another format: upgrade riskweave")
    return Forgotten(hashlib.sha512(key).digest(), frozenset(listed))
