"""Handing freed memory back, so that a process does not stay as large as its largest stage."""

import ctypes

PROMPT_RETURN = {"_RJEM_MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0"}
"""An environment for Polars, which otherwise returns memory late, and in a forked worker never."""


def return_memory() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it, and needs it
        trim(0)
