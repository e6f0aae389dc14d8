"""The ways in which a stage can end other than with a bare result."""

from dataclasses import dataclass, field


class RiskweaveError(Exception):
    """A failure whose message is written for the user."""


class InputError(RiskweaveError):
    """A mistake in the user's data or options. The message names the cause and the fix."""


class Skip(Exception):
    """The data gives this stage nothing to work on. The arguments are why, then any notes."""


@dataclass(frozen=True)
class Noted[T]:
    """A result with remarks for the user, which do not count as its content.

    `details` go only to run.json and `riskweave check`.
    """

    value: T
    notes: list[str]
    details: list[str] = field(default_factory=list)
