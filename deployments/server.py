"""A private Prefect server: on loopback, behind a password."""

import os
import secrets
import socket
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from ..artifacts.history import named_database
from ..artifacts.home import home_secret, home_subfolder
from ..artifacts.outcomes import InputError
from .child import Child, tell, when_orphaned

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


class Server:
    """Starts in the background, so that the caller can import Prefect meanwhile.

    With a `port` it has the UI, the scheduler and a lasting password. Port 0 is any free one.
    """

    def __init__(self, home: Path, port: int | None = None) -> None:
        lasting = port is not None
        password = (
            home_secret("login", "riskweave:").read_text().strip()
            if lasting
            else f"riskweave:{secrets.token_hex(24)}"
        )
        shared = {"PREFECT_HOME": str(home_subfolder("prefect")), **NO_TELEMETRY}
        own = {
            "RISKWEAVE_PORT": str(port) if lasting else "",
            "PREFECT_SERVER_API_AUTH_STRING": password,
            "PREFECT_SERVER_CSRF_PROTECTION_ENABLED": "true",
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "",
            # One transaction for each change of a task's state would keep a core busy.
            "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
            "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
            "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "prefect" / "ui"),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }
        # Task history needs none of these, and they take cores from the stages.
        for name in (
            "UI_ENABLED",
            "SERVICES_TRIGGERS_ENABLED",
            "SERVICES_EVENT_PERSISTER_ENABLED",
            "REGISTER_BLOCKS_ON_START",
        ):
            own[f"PREFECT_SERVER_{name}"] = str(lasting)
        self._child, self._used = Child(__name__, shared | own), False
        if not (bound := self._child.listen()).isdigit():
            self._child.stop(gently=False)
            raise InputError(f"port {port} cannot be used ({bound}): choose another with --port")
        self.address = f"http://127.0.0.1:{bound}"
        self.client_environment = shared | {
            "PREFECT_API_URL": f"{self.address}/api",
            "PREFECT_API_AUTH_STRING": password,
            "RISKWEAVE_HISTORY": str(home),
        }

    def wait_until_ready(self) -> None:
        if not self._used:
            self._child.listen()
        self._used = True

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *error: object) -> None:
        self._child.stop(gently=self._used)


def _serve() -> None:
    import gc

    port = os.environ["RISKWEAVE_PORT"]
    try:
        listener = socket.create_server(("127.0.0.1", int(port or 0)))
    except (OSError, OverflowError) as error:
        return tell(str(error))
    tell(str(listener.getsockname()[1]))
    gc.disable()  # start-up only allocates, and collecting meanwhile takes a third of its time
    home = Path(os.environ["PREFECT_HOME"])
    os.chdir(home)  # Prefect reads .env, prefect.toml and pyproject.toml in the working folder
    os.umask(0o077)
    for path in home.glob("prefect.db*"):
        with suppress(FileNotFoundError):
            path.chmod(0o600)
    migrated, creating = home / f"migrated-{version('prefect')}", home / "creating"
    if migrated.exists() and (home / "prefect.db").exists() and not named_database():
        os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"

    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app

    from .database import queue_transactions

    class Announcing(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            with FileLock(home / "startup.lock"):  # two commands must not migrate at once
                if creating.exists():  # a first start was cut short
                    for remains in home.glob("prefect.db*"):
                        remains.unlink()
                if not (home / "prefect.db").exists():
                    creating.touch()
                await super().startup(sockets)
                if self.started:
                    creating.unlink(missing_ok=True)
                    migrated.touch()
                    gc.freeze()
                    gc.enable()
                    tell("ready")

    queue_transactions()
    app = create_app(ephemeral=not port)
    server = Announcing(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2))
    when_orphaned(lambda: setattr(server, "should_exit", True))
    server.run([listener])
    os._exit(0)


if __name__ == "__main__":
    _serve()
