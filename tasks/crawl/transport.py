"""Retries, rate limits and HTTP errors, handled beneath each platform's client library."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import requests

from ...artifacts.outcomes import InputError, RiskweaveError
from .platform import Refused

TIMEOUT = 30
FIRST_WAIT, _TRIES, _LONGEST_WAIT = 1.0, 7, 3600
_PREFIXES = ("ratelimit-", "x-ratelimit-", "x-rate-limit-")


@dataclass(frozen=True)
class Answer:
    status: int
    body: Any
    """The parsed JSON, or None if the body is something else."""
    next_link: str


def is_temporary(answer: Answer) -> bool:
    return answer.status == 429 or answer.status >= 500


class Retrier:
    """Sends a client library's requests, and repeats those that `should_retry`."""

    def __init__(self, should_retry: Callable[[Answer], bool] = is_temporary) -> None:
        self._should_retry, self._free_at = should_retry, 0.0
        self._last: Answer | None = None

    def send(self, request: Callable[[], Any]) -> Any:
        for attempt in range(_TRIES):
            time.sleep(max(self._free_at - time.monotonic(), 0))
            self._last, wait = None, FIRST_WAIT * 2**attempt
            try:
                response = request()
            except requests.RequestException, httpx.TransportError:
                if attempt == _TRIES - 1:
                    raise
            else:
                self._last, asked = _parse(response), _asked_wait(response)
                if not self._should_retry(self._last) or asked > _LONGEST_WAIT:
                    self._free_at = time.monotonic() + min(asked, _LONGEST_WAIT)
                    break
                wait = max(wait, asked)
            self._free_at = time.monotonic() + wait
        return response

    def call(self, method: Callable[[], Any]) -> Answer:
        """The raw answer to a library's `method`, since each wraps answers in its own way."""
        self._last, cause = None, ""
        try:
            method()
        except Exception as error:
            cause = type(error).__name__  # its text may hold the token
        if self._last is None:
            raise RiskweaveError(f"the platform cannot be reached ({cause})")
        return self._last


class RetryingSession(requests.Session):
    def __init__(self, retrier: Retrier) -> None:
        super().__init__()
        self._retrier = retrier

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        # The idle auth keeps a .netrc from replacing the token.
        send, options = super().request, options | {"timeout": TIMEOUT, "auth": lambda r: r}
        return self._retrier.send(lambda: send(*arguments, **options))


class RetryingTransport(httpx.BaseTransport):
    def __init__(self, retrier: Retrier) -> None:
        self._retrier, self._client = retrier, httpx.Client(timeout=TIMEOUT)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return self._retrier.send(lambda: self._client.send(request))


def failure(status: int, cause: Any, secret: str) -> RiskweaveError:
    """The error to raise for an answer. `cause` is the platform's error field, if it has one."""
    if status == 401:
        return InputError("the platform refuses the credentials: renew them and run again")
    answered = f"status {status}"
    if cause:
        answered += f", {str(cause).replace(secret, '…')[:200]!r}"
        if status in (400, 404, 422):
            return Refused(f"the platform refuses the request ({answered})")
    kind = InputError if 400 <= status < 500 and status != 429 else RiskweaveError
    return kind(f"the platform or a proxy gives no data ({answered}); what was fetched is kept")


def _parse(response: Any) -> Answer:
    try:
        body = response.json()
    except ValueError:
        body = None
    return Answer(response.status_code, body, response.links.get("next", {}).get("url", ""))


def _asked_wait(response: Any) -> float:
    """Seconds, by the server's own clock."""
    headers = response.headers
    try:
        now = (
            parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time.time()
        )
        if after := headers.get("retry-after"):
            return (
                float(after) if after.isdigit() else parsedate_to_datetime(after).timestamp() - now
            )
        for prefix in _PREFIXES:
            spent = headers.get(f"{prefix}remaining") == "0" or response.status_code == 429
            if spent and (reset := headers.get(f"{prefix}reset")):
                return (
                    float(reset) if reset.isdigit() else datetime.fromisoformat(reset).timestamp()
                ) - now
    except ValueError:
        return FIRST_WAIT
    return 0
