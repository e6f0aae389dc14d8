"""Splitting windows into words, and hashing each word's features."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..numerics.kernels import kernel
from .windows import Windows

_GAP, _LETTER, _SYLLABLE, _SIGN = range(4)
_STEM_CHARACTERS = 6
_SEED, _PRIME = 0x811C9DC5, 0x01000193  # FNV-1a


class Words(NamedTuple):
    """Window ``i`` has the words ``window_bounds[i]:window_bounds[i + 1]``, and so on down."""

    window_bounds: np.ndarray
    feature_bounds: np.ndarray
    features: np.ndarray
    """For each word, hashes of it, of it with the word before, and of its runs of four bytes."""
    stems: np.ndarray
    """A hash of each word's beginning."""
    letters: np.ndarray
    """Each word's length in bytes, or 0 if it tells nothing about the language."""


def hash_words(windows: Windows) -> Words:
    """A Chinese or Korean character, an emoji and a punctuation mark each count as a word."""
    return Words(*_hash_words(windows.data, windows.bounds, _character_kinds()))


@cache
def _character_kinds() -> np.ndarray:
    """By ranges of code points, so that it does not change with Python's version of Unicode."""
    kinds = np.full(0x110000, _SIGN, np.uint8)
    kinds[:0xC0] = _GAP
    for first, last in ("09", "az", "**", "À\u1fff", "\u3040\u31ff"):
        kinds[ord(first) : ord(last) + 1] = _LETTER
    kinds[0x3400:0xA000] = kinds[0xAC00:0xD7A4] = _SYLLABLE
    kinds[[ord(sign) for sign in '!?"$%#@(£']] = _SIGN
    kinds[[ord(sign) for sign in "‘’，。、"]] = _GAP
    return kinds


@kernel()
def _mix(value: int) -> int:
    value = ((value ^ (value >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    value = ((value ^ (value >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return (value ^ (value >> 16)) & 0x7FFFFFFF


@kernel()
def _hash_words(data: np.ndarray, bounds: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, ...]:
    window_bounds = np.zeros(len(bounds), np.int64)
    feature_bounds = np.zeros(len(data) + 1, np.int64)
    features = np.empty(3 * len(data), np.int32)
    stems, letters = np.empty(len(data), np.int32), np.empty(len(data), np.int32)
    words = count = 0
    for window in range(len(bounds) - 1):
        at, end, previous = bounds[window], bounds[window + 1], 0
        while at < end:
            start, word, stem, recent, length, alphabetic = at, _SEED, 0, 32, 0, True
            while at < end:
                code, size = np.int64(data[at]), 1
                if code >= 0xC0:
                    size = 2 + int(code >= 0xE0) + int(code >= 0xF0)
                    code &= 0x7F >> size
                    for byte in range(at + 1, at + size):
                        code = (code << 6) | (data[byte] & 0x3F)
                kind = kinds[code]
                if length and kind != _LETTER:
                    break
                at += size
                if kind == _GAP:
                    break
                for byte in range(at - size, at):
                    word = ((word ^ data[byte]) * _PRIME) & 0xFFFFFFFF
                    recent = ((recent << 8) | data[byte]) & 0xFFFFFFFF
                    if byte - start >= 2 and byte == at - 1:
                        features[count] = _mix(recent)
                        count += 1
                length += 1
                alphabetic = alphabetic and kind != _SIGN and bool(code > 64)
                if length <= _STEM_CHARACTERS:
                    stem = word
                if kind != _LETTER:
                    break
            if length:
                features[count] = _mix(word)
                features[count + 1] = _mix((previous * 31 + word + 1) & 0xFFFFFFFF)
                count += 2
                stems[words], letters[words] = _mix(stem), (at - start) * alphabetic
                words += 1
                feature_bounds[words], previous = count, word
        window_bounds[window + 1] = words
    return (
        window_bounds,
        feature_bounds[: words + 1],
        features[:count],
        stems[:words],
        letters[:words],
    )
