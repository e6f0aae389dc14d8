"""Who may use the app: the secret in its address, the checks of Host and Origin, and sign-ins."""

import hashlib
import hmac
import ipaddress
import json
import secrets
import socket
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ...artifacts.files import write_atomically
from ...artifacts.hashing import hash_bytes
from ...artifacts.home import home_secret, home_subfolder
from ...artifacts.locks import locked
from ...artifacts.outcomes import InputError

_FORMAT, _SESSION_SECONDS, _LONGEST_NAME = 1, 12 * 3600, 60
_SCRYPT = {"n": 2**14, "r": 8, "p": 1}


def check_name(name: str) -> str:
    if not (name := " ".join(name.split())) or len(name) > _LONGEST_NAME or not name.isprintable():
        raise InputError(f"A reviewer's name has 1 to {_LONGEST_NAME} printable characters.")
    return name


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _as_address(host)) and address.is_loopback)


class SignIns:
    """A dataset's reviewers, with a salted scrypt hash of each one's password."""

    def __init__(self, dataset: Path) -> None:
        self.path = home_subfolder("reviewers") / f"{hash_bytes(bytes(dataset))}.json"

    def read(self) -> dict[str, list[str]]:
        if not self.path.exists():
            return {}
        if (stored := json.loads(self.path.read_bytes()))["format"] > _FORMAT:
            raise InputError(f"{self.path} is of a later format: upgrade riskweave")
        return stored["reviewers"]

    def set(self, name: str, password: str | None) -> None:
        """With None, the reviewer is removed."""
        with locked(self.path.parent):
            reviewers, salt = self.read(), secrets.token_hex(16)
            if password is not None:
                reviewers[name] = [salt, _hash_password(password, salt)]
            elif not reviewers.pop(name, None):
                raise InputError(f"this dataset has no reviewer {name!r}")
            write_atomically(
                self.path, json.dumps({"format": _FORMAT, "reviewers": reviewers}).encode()
            )

    def check(self, name: str, password: str) -> bool:
        salt, wanted = self.read().get(name, ["", ""])
        return hmac.compare_digest(_hash_password(password, salt), wanted)


@dataclass
class Access:
    dataset: Path
    host: str
    public_url: str | None
    _sessions: dict[str, tuple[str, list[str], float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.sign_ins, self.public = SignIns(self.dataset), urlsplit(self.public_url or "")
        if self.public_url and not (
            self.public.scheme in ("http", "https")
            and self.public.hostname
            and self.public.path in ("", "/")
        ):
            raise InputError(
                "--public-url takes an address without a path, such as https://review.example.org"
            )
        exposed = bool(self.public_url) or not is_loopback(self.host)
        self.needs_sign_in = exposed or bool(self.sign_ins.read())
        if exposed and not self.sign_ins.read():
            raise InputError(
                "other machines could reach this address, so reviewers must sign in: "
                f"add each with `riskweave reviewer {self.dataset} NAME`"
            )
        # The same after a restart, so that open pages and bookmarks go on working.
        key = home_secret("review-key").read_bytes()
        self.secret = hmac.new(key, bytes(self.dataset), "sha256").hexdigest()[:32]

    def allows(self, host: str, origin: str | None) -> bool:
        """A name that merely resolves to this machine may be a hostile page's, so it is refused."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        own = {self.host.lower(), self.public.hostname}
        known = name in own or is_loopback(name)
        if not is_loopback(self.host):
            known = known or bool(_as_address(name)) or name == socket.gethostname().lower()
        origins = [
            f"http://{host}",
            *[f"{self.public.scheme}://{self.public.netloc}"] * bool(self.public_url),
        ]
        return known and origin in (None, *origins)

    def sign_in(self, name: str, password: str) -> str | None:
        """A new session's token."""
        if not self.sign_ins.check(name, password):
            return None
        token = secrets.token_urlsafe(32)
        self._sessions[token] = name, self.sign_ins.read()[name], time.time() + _SESSION_SECONDS
        return token

    def sign_out(self, token: str) -> None:
        self._sessions.pop(token, None)

    def signed_in(self, token: str) -> str:
        """The session's reviewer. It ends with their password."""
        name, password, until = self._sessions.get(token, ("", [], 0))
        return name if time.time() < until and self.sign_ins.read().get(name) == password else ""


def _as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _hash_password(password: str, salt: str) -> str:
    return hashlib.scrypt(password.encode(errors="replace"), salt=salt.encode(), **_SCRYPT).hex()
