"""`riskweave review`: run what is missing, and serve the app until it is stopped."""

import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress

from ...artifacts.outcomes import InputError
from ..options import Progress
from .access import Access
from .results import Results

_USUAL_PORT = 8642


def serve_review(
    results: Results,
    access: Access,
    port: int | None,
    browser: bool,
    progress: Progress,
    say: Callable[[str], None],
) -> None:
    with _listen(access.host, port) as listener:
        if not results.are_current():
            results.make(progress)

        import uvicorn

        from .server import build_app
        from .workspace import Workspace

        with closing(Workspace(results)) as workspace:
            app = build_app(workspace, access)
            host = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(
                access.host, access.host
            )
            own = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            address = f"{(access.public_url or own).rstrip('/')}/{access.secret}/"
            say(f"Verdicts are saved in {workspace.log.path}. Stop with Ctrl-C.")
            say(f"Open {address}")
            if browser:
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            config = uvicorn.Config(
                app,
                log_level="error",
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=3,
            )
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    """Before any work, so that a port in use is told at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, _USUAL_PORT), family=family)
    try:
        return socket.create_server((host, port or 0), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from error
