"""Replacing people's names in text, wherever they stand as a word or in a link.

A name that is also an everyday word or a short number is replaced only where the text marks it
as a name. To replace every "love" would spoil the posts, and show whose pseudonym it is.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

_MOST_WORDS = 8
_SHORTEST_NUMBER = 5
_REMEMBERED = 1_000_000
_INVISIBLE = "\u200b\u200c\u200d\u00ad\u2060\ufe0f\u0307"
_WITHOUT_INVISIBLE = dict.fromkeys(map(ord, _INVISIBLE))
# Thai, Lao, Myanmar, Khmer, kana and Han put no space between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_SHORT_WORDS = "am an as at be by do go he hi if in is it me my no of oh ok on or rt so to up us we"
_JOINT = re.compile(r"[._@:-]{1,3}")
_MARKED_BEFORE = re.compile(r"(?i)([@＠]|\bu/|\busers?/|\w\.\w+/(\S*[/=])?|^\s*rt\s+)[_-]*$")
_MARKED_AFTER = re.compile(r"\.[\w-]+\.[a-z]{2,}\b")
_CONTEXT = 80


class NameReplacer:
    """Replaces names in time that is linear in the text, however many names there are.

    `replacement` gives the text for a name, or None to keep it. `is_unlisted_name` recognises
    further names without spaces, which cannot be listed because only their hashes are known.
    """

    def __init__(
        self,
        names: Iterable[str],
        replacement: Callable[[str], str | None],
        is_unlisted_name: Callable[[str], bool] | None,
        language: str,
    ) -> None:
        self._replacement, self._is_unlisted_name = replacement, is_unlisted_name
        self._language, self._word = language, _word_pattern()
        self._names: dict[str, str] = {}
        self._most_words: dict[str, int] = {}  # of the names that begin with each word
        self._first_of_several: set[str] = set()
        self._harmless: set[str] = set()
        for name in names:
            if words := self._words(name):
                core, first = name[words[0].start() : words[-1].end()], _fold(words[0][0])
                self._names.setdefault(_fold(core), name)
                self._most_words[first] = max(self._most_words.get(first, 0), len(words))
                if " " in core:
                    self._first_of_several.add(first)

    def __call__(self, text: str) -> str:
        # Most pieces between spaces recur, so that one look at a set clears most texts.
        pieces = text.split()
        if self._harmless.issuperset(pieces):
            return text
        if len(self._harmless) > _REMEMBERED:
            self._harmless.clear()
        for piece in pieces:
            if piece not in self._harmless:
                if self._may_hold_name(piece):
                    return self._replace(text)
                self._harmless.add(piece)
        return text

    def _words(self, text: str) -> list[re.Match[str]]:
        return [word for word in self._word.finditer(text) if not word[1]]

    def _may_hold_name(self, piece: str) -> bool:
        words = self._words(piece)
        return any(
            _fold(word[0]) in self._first_of_several or self._name_at(piece, words, at)
            for at, word in enumerate(words)
        )

    def _replace(self, text: str) -> str:
        words, kept, done, at = self._words(text), [], 0, 0
        while at < len(words):
            name, count = self._name_at(text, words, at) or ("", 1)
            start, end = words[at].start(), words[at + count - 1].end()
            if name and self._reads_as_name(text, start, end) and (new := self._replacement(name)):
                kept += [text[done:start], new]
                done = end
            at += count
        return "".join([*kept, text[done:]])

    def _name_at(self, text: str, words: list[re.Match[str]], at: int) -> tuple[str, int] | None:
        """Find the longest name that begins with the word `at`, and its number of words."""
        start, listed = words[at].start(), self._most_words.get(_fold(words[at][0]), 0)
        joined = 1 if self._is_unlisted_name else 0
        while 0 < joined < min(_MOST_WORDS, len(words) - at) and _JOINT.fullmatch(
            text, words[at + joined - 1].end(), words[at + joined].start()
        ):
            joined += 1
        for count in range(min(max(listed, joined), len(words) - at, 4 * _MOST_WORDS), 0, -1):
            end = words[at + count - 1].end()
            if count <= listed and (name := self._names.get(_fold(text[start:end]))):
                return name, count
            if self._is_unlisted_name and count <= joined:
                for spelling in _spellings(text, start, end):
                    if self._is_unlisted_name(spelling):
                        return spelling, count
        return None

    def _reads_as_name(self, text: str, start: int, end: int) -> bool:
        word, before = text[start:end], text[max(0, start - _CONTEXT) : start]
        if before.endswith("[") and text.startswith("forgotten]", start):
            return False
        folded = _fold(word)
        if len(folded) > 1 and not (folded.isdigit() and len(folded) < _SHORTEST_NUMBER):
            if folded not in _everyday_words(self._language):
                return True
            if word.istitle() and re.search(r"[\w,] $", before):  # "I told Grace"
                return True
        marked = _MARKED_BEFORE.search(before) or _MARKED_AFTER.match(text, end, end + _CONTEXT)
        return bool(marked)


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().translate(_WITHOUT_INVISIBLE)


def _spellings(text: str, start: int, end: int) -> set[str]:
    """The forms in which a name at this place may have been hashed, as ``ada`` or ``_ada_``."""
    word, before, after = text[start:end], text[max(0, start - 3) : start], text[end : end + 3]
    left, right = before[len(before.rstrip("_-")) :], after.removesuffix(after.lstrip("_-"))
    padded = {
        left[at:] + word + right[:to] for at in range(len(left) + 1) for to in range(len(right) + 1)
    }
    return {_fold(word), *map(str.lower, padded)}


@cache
def _word_pattern() -> re.Pattern[str]:
    """Match words, with their combining marks. The first group takes a link's escapes, as %2F."""
    codes = range(0x300, 0x2E00)
    marks = "".join(chr(code) for code in codes if unicodedata.category(chr(code))[0] == "M")
    letter = rf"[^\W_{_UNSPACED}]"
    rest = rf"(?:[_{marks}{_INVISIBLE}]*+{letter}++)*+[{marks}]*+"
    return re.compile(rf"(%[0-9A-F]{{2}})|[{_UNSPACED}]|{letter}++{rest}")


@cache
def _everyday_words(language: str) -> frozenset[str]:
    """Stop words, and the English words of feeling that tell what a post means."""
    import stopwordsiso
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    # The English lists count every country's code as a word.
    english = {*stopwordsiso.stopwords("en"), *SentimentIntensityAnalyzer().lexicon}
    own = stopwordsiso.stopwords(language) if language != "en" else set()
    return frozenset({word for word in english if len(word) > 2} | own | set(_SHORT_WORDS.split()))
