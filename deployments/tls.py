"""Keeping one TLS connection's failure from closing another.

Python leaves a broken pipe in OpenSSL's error queue, and the thread's next read of any connection
raises it again (https://github.com/python/cpython/issues/148594). Dask closes connections all the
time, so its scheduler would drop healthy workers.
"""

import ssl
from contextlib import suppress
from functools import cache

from tornado.iostream import SSLIOStream


@cache
def clear_errors_on_close() -> None:
    """From now on, in this process."""
    context, close = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), SSLIOStream.close_fd

    def close_and_clear(self: SSLIOStream) -> None:
        close(self)
        with suppress(ssl.SSLError):
            context.set_ciphers("none")  # on failure, this empties the queue

    SSLIOStream.close_fd = close_and_clear  # type: ignore[assignment, method-assign]


def dask_setup(worker: object) -> None:
    """Dask calls this in each worker that preloads the module."""
    clear_errors_on_close()
