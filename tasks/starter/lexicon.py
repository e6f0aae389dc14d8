"""Telling a window's language from the common words of each language that was trained on."""

import numpy as np

from ...artifacts.codec import artifact
from ..numerics.kernels import kernel
from .words import Words

UNKNOWN = -1
_KNOWN_SHARE = 0.55
_FEW_LETTERS = 10  # as in one name or misspelling
_ENGLISH_MARGIN = 0.15  # English words turn up in every language's posts


@artifact("starter-lexicon")
class Lexicon:
    languages: list[str]
    """English comes first."""
    table: np.ndarray
    """By a word's hash, one bit for each language in which the word is common."""

    def identify(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        """Each window's position in `languages` or `UNKNOWN`, and its number of letters."""
        return _identify(
            words.window_bounds, words.stems, words.letters, self.table, len(self.languages)
        )


@kernel()
def _identify(
    bounds: np.ndarray, stems: np.ndarray, letters: np.ndarray, table: np.ndarray, languages: int
) -> tuple[np.ndarray, np.ndarray]:
    found, totals = np.zeros(len(bounds) - 1, np.int64), np.zeros(len(bounds) - 1, np.int64)
    known = np.zeros(languages, np.int32)
    for window in range(len(found)):
        known[:] = 0
        for word in range(bounds[window], bounds[window + 1]):
            bits = np.int32(table[stems[word] & (len(table) - 1)])
            totals[window] += letters[word]
            for language in range(languages):
                known[language] += letters[word] * ((bits >> language) & 1)
        best = known.argmax()
        if known[best] < min(_KNOWN_SHARE * totals[window], totals[window] - _FEW_LETTERS):
            found[window] = UNKNOWN
        elif known[best] - known[0] > _ENGLISH_MARGIN * totals[window]:
            found[window] = best
    return found, totals
