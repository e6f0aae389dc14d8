"""Cutting posts into windows of a few sentences, so that a long post is read whole."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ..numerics.kernels import kernel

WINDOW_BYTES = 320


@dataclass(frozen=True)
class Windows:
    """Window ``i`` is ``data[bounds[i]:bounds[i + 1]]``. Every text has at least one."""

    data: np.ndarray
    """The texts' UTF-8 bytes, end to end."""
    bounds: np.ndarray
    first: np.ndarray
    """The number of each text's first window."""

    def texts(self, chosen: np.ndarray) -> list[str]:
        spans = zip(self.bounds[chosen].tolist(), self.bounds[chosen + 1].tolist(), strict=True)
        return [self.data[start:end].tobytes().decode().strip() for start, end in spans]

    def sentences(self) -> tuple[Windows, np.ndarray]:
        """The same text cut at the end of every sentence too, and each piece's window."""
        ends = np.isin(self.data[:-1], np.frombuffer(b".!?", np.uint8)) & (self.data[1:] == 32)
        bounds = np.union1d(self.bounds, np.flatnonzero(ends) + 1)
        window = np.searchsorted(self.bounds, bounds[:-1], "right") - 1
        return Windows(self.data, bounds, np.searchsorted(window, self.first)), window


def cut_windows(texts: pl.Series) -> Windows:
    """Cut normalised texts, at the end of a sentence or else of a word where that is possible."""
    data = np.frombuffer(texts.str.join("").cast(pl.Binary).item(), np.uint8)
    ends = np.cumsum(texts.str.len_bytes().to_numpy(), dtype=np.int64)
    return Windows(data, *_cut(data, ends))


@kernel()
def _cut(data: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bounds = np.zeros(len(ends) + 8 * len(data) // WINDOW_BYTES + 1, np.int64)
    first = np.zeros(len(ends), np.int64)
    count = 0
    for text in range(len(ends)):
        first[text] = count
        while ends[text] - bounds[count] > WINDOW_BYTES:
            # The last window keeps enough words to be understood.
            cut = min(bounds[count] + WINDOW_BYTES, ends[text] - WINDOW_BYTES // 4)
            while data[cut] & 0xC0 == 0x80:  # inside a character
                cut -= 1
            for at in range(cut, bounds[count] + WINDOW_BYTES // 3, -1):
                if data[at] == 32:
                    before = data[at - 1]
                    ends_sentence = before == 33 or before == 46 or before == 63  # ! . ?
                    if ends_sentence or data[cut] != 32:
                        cut = at
                    if ends_sentence:
                        break
            count += 1
            bounds[count] = cut
        count += 1
        bounds[count] = ends[text]
    return bounds[: count + 1], first
