import asyncio
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Security
from tornado.iostream import SSLIOStream, StreamClosedError

from riskweave.deployments.tls import clear_errors_on_close


def connect(security):
    server, client = socket.socketpair()
    listening = security.get_listen_args("scheduler")["ssl_context"]
    with ThreadPoolExecutor(1) as pool:
        accepted = pool.submit(listening.wrap_socket, server, server_side=True)
        client = security.get_connection_args("client")["ssl_context"].wrap_socket(client)
        return accepted.result(), client


def test_a_broken_pipe_closes_no_other_connection():
    clear_errors_on_close()
    security = Security.temporary()
    (broken, gone), (healthy, peer) = connect(security), connect(security)
    gone.close()

    async def write():
        with pytest.raises(StreamClosedError):
            await SSLIOStream(broken).write(b"anyone there?")

    asyncio.run(write())
    with healthy, peer, pytest.raises(ssl.SSLWantReadError):
        healthy.setblocking(False)
        healthy.recv(1)
