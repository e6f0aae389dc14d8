"""Text normalisation for the starter model: one spelling for a word and its usual disguises."""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import cache

import polars as pl

_INVISIBLE = r"[\p{Cf}\x00-\x08\u{fe00}-\u{fe0f}\u{20d0}-\u{20ff}]"
_ACCENTS = r"[\u{300}-\u{36f}\u{489}]"
_LOOKALIKES = str.maketrans("авеёіјкмнорсѕтухԁһαβεηικνορτυχ", "abeeijkmhopcstyxdhabenikvoptux")
_LEET = str.maketrans("013457@$!", "oieastasi")
_WORD = re.compile(r"[^\W\d_]+")
_LEET_WORD = re.compile(r"(?<![\w@$])[a-z013457$][a-z013457@$!]*[a-z013457$](?![\w@$])")
_NUMBER_WITH_UNIT = re.compile(r"\$?\d+(st|nd|rd|th|[a-z]{1,2})|\d\d.*|.*\d\d|[a-z]{1,2}\d|[^a-z]*")
_SPACED = re.compile(r"(?<![\w'’*])[a-z0-9]([ ._*-])(?:[a-z0-9]\1)+[a-z0-9](?![\w'’*])")
_STYLED = r"[ɢɪɴʀʏʙʜʟᴀ-ᴢꜰꜱ🅐-🅩🅰-🆉]"


def normalise(texts: pl.Series) -> pl.Series:
    """Lower-case the texts, undo disguises, and reduce links and mentions to fixed words."""
    texts = _rewrite(texts.fill_null(""), r"&(#\d{1,7}|[a-z]{2,6});", html.unescape)
    texts = _rewrite(texts, r"#\w*[a-z][A-Z]", _split_hashtags)
    texts = (
        texts.str.replace_all(_INVISIBLE, "")
        .str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all(_ACCENTS, "")  # those left after composing are decoration
        .str.replace_all(r"(https?://|www\.)[!-~]+|\[url\]|@url", " http ")
        .str.replace_all(r"(^|\s)@[a-z0-9_]+", " @user")
    )
    texts = _rewrite(texts, _STYLED, lambda text: text.translate(_styled_letters()))
    texts = _rewrite(texts, r"[a-z][α-ωа-ԁ]|[α-ωа-ԁ][a-z]", _unmix_scripts)
    texts = _rewrite(texts, r"(^|[^a-z0-9'])[a-z0-9]([ ._*-][a-z0-9]){2}([^a-z0-9]|$)", _join)
    texts = _rewrite(texts, r"[a-z][013457$]|[013457$][a-z]{3}|[a-z][@!][a-z$]", _undo_leetspeak)
    return (
        texts.str.replace_all(r"\s{2,}|[^\S ]", " ")
        .str.replace_all(r"@user( @user)+", "@user")
        .str.strip_chars()
    )


def _rewrite(texts: pl.Series, pattern: str, change: Callable[[str], str]) -> pl.Series:
    """Apply `change` to the few texts that match `pattern`, which spares Python the others."""
    rows = texts.str.contains(pattern).arg_true()
    if rows.is_empty():
        return texts
    return texts.clone().scatter(rows, [change(text) for text in texts.gather(rows)])


@cache
def _styled_letters() -> dict[int, str]:
    """Small capitals and boxed letters, which Unicode's own normalisation leaves alone."""
    named = re.compile(r"(?:LATIN LETTER SMALL CAPITAL|NEGATIVE \w+ LATIN CAPITAL LETTER) (\w)")
    codes = [*range(0x250, 0x2B0), *range(0x1D00, 0x1D23), 0xA730, 0xA731, *range(0x1F150, 0x1F18A)]
    matches = {code: named.fullmatch(unicodedata.name(chr(code), "")) for code in codes}
    return {code: match[1].lower() for code, match in matches.items() if match}


def _split_hashtags(text: str) -> str:
    """``#IWillWin`` gives ``#I Will Win``."""
    return re.sub(r"#\w+", lambda tag: re.sub(r"(?<=[A-Za-z])(?=[A-Z][a-z])", " ", tag[0]), text)


def _unmix_scripts(text: str) -> str:
    def to_latin(match: re.Match[str]) -> str:
        latin = match[0].translate(_LOOKALIKES)
        return latin if latin.isascii() and re.search("[a-z]", match[0]) else match[0]

    return _WORD.sub(to_latin, text)


def _join(text: str) -> str:
    def without_gaps(match: re.Match[str]) -> str:
        return match[0][::2] if sum(map(str.isalpha, match[0])) > 1 else match[0]

    return _SPACED.sub(without_gaps, text)


def _undo_leetspeak(text: str) -> str:
    def to_letters(match: re.Match[str]) -> str:
        word = match[0]
        if word.isalpha() or _NUMBER_WITH_UNIT.fullmatch(word) or "!!" in word:
            return word
        return word.translate(_LEET)

    return _LEET_WORD.sub(to_letters, text)
