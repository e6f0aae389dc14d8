"""Handing freed memory back, so that a process does not stay as large as its largest stage."""

import ctypes

PROMPT_RETURN = {"_RJEM_MALLOC_CONF": "dirty_decay_ms:200,muzzy_decay_ms:0"}
"""An environment in which Polars returns memory soon. At once would double its page faults."""
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""An environment in which glibc takes memory in fewer page faults. A process reads it at start."""


def return_memory() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it, and needs it
        trim(0)
