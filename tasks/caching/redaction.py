"""The text of an error without users' data, for Prefect's logs and states.

Messages quote whatever they take from the data, so every quotation is struck out unless it is also
quoted in a `public` text, such as the settings. The terminal and failed.json have all of it.
"""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ...artifacts.outcomes import RiskweaveError

if TYPE_CHECKING:
    from prefect import State

_STRUCK = "…"
# A quotation that was cut short runs to the end of the text.
_QUOTATION = re.compile(r"""(?<!\w)(['"])((?:\\.|(?!\1).)*)(?:\1|$)""", re.DOTALL)
_TELL_OF_NO_DATA = (RiskweaveError, OSError, MemoryError)


class Redacted(RiskweaveError):
    """Carries an error through Prefect, which logs the text and the repr of what it is given."""

    error: Exception


def failed_state(error: Exception, public: str = "") -> State:
    """What a task or flow returns on failure. If it raised, Prefect would store the traceback."""
    from prefect.states import Failed

    carrier = Redacted(redact(error, public))
    carrier.error = error
    return Failed(message=str(carrier), data=carrier)


def result_of(state: State) -> Any:
    """The state's result. For a `failed_state`, the original error is raised."""
    try:
        return state.result()
    except Redacted as carrier:
        error = carrier.error
    raise error


def redact(error: BaseException, public: str = "") -> str:
    if not isinstance(error, _TELL_OF_NO_DATA):
        return type(error).__name__
    text, cause = str(error) or type(error).__name__, error.__cause__
    while cause:
        if str(cause) and not isinstance(cause, _TELL_OF_NO_DATA):
            text = text.replace(str(cause), _STRUCK)  # a library may quote data in any way
        cause = cause.__cause__
    return redact_text(text, public)


def redact_text(text: str, public: str = "") -> str:
    known = _find_quoted(public)
    return _QUOTATION.sub(lambda found: found[0] if found[2] in known else repr(_STRUCK), text)


@lru_cache(maxsize=1)
def _find_quoted(text: str) -> frozenset[str]:
    return frozenset(name for _, name in _QUOTATION.findall(text))
