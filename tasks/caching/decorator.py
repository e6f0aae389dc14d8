"""`cached_task`, the decorator of every stage.

Called as usual, a decorated function simply runs. Its `submit` makes it a task of the current run,
and takes futures in place of values. The task is skipped if an input was skipped, except that a
parameter which allows None gets None, and a gathered dict loses the entry.
"""

# ruff: noqa: E501, UP040, UP046, UP047  (one line for each overload, which share their variables)

from collections.abc import Callable
from functools import update_wrapper
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypedDict,
    TypeVar,
    Unpack,
    overload,
)

from ...artifacts.outcomes import Noted
from .calls import Call
from .futures import Future, Gathered
from .run import current_run

P = ParamSpec("P")
Returned = TypeVar("Returned", covariant=True)
Stored = TypeVar("Stored", covariant=True)
T = TypeVar("T")
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")
F = TypeVar("F")
G = TypeVar("G")
H = TypeVar("H")
J = TypeVar("J")
K = TypeVar("K")
Arg: TypeAlias = T | Future[T] | Gathered[T]


class Options(TypedDict, total=False):
    name: str
    """The task's name in Prefect and in run.json, by default the function's."""
    heavy: bool
    """Whether it takes seconds even on small data, and so always runs on Dask."""
    local: bool
    """Whether it must run in the flow's own process, however heavy."""


class _Stores(Protocol[P, Stored]):
    """Lets a type checker take a task's parameters apart, which it cannot do with the class's."""

    def _stored(self, *arguments: P.args, **named: P.kwargs) -> Stored: ...


class CachedTask(Generic[P, Returned, Stored]):
    __name__: str

    if TYPE_CHECKING:

        def _stored(self, *arguments: P.args, **named: P.kwargs) -> Stored: ...

    def __init__(self, function: Callable[P, Returned]) -> None:
        self.function = function
        update_wrapper(self, function)

    def __call__(self, *arguments: P.args, **named: P.kwargs) -> Returned:
        return self.function(*arguments, **named)

    def __reduce__(self) -> str:
        """Reach a Dask worker by name, as a function does."""
        return self.__name__

    # Typing cannot say "each parameter, or a future of it", so each number of them is listed.
    # fmt: off
    @overload
    def submit(self: _Stores[[], T], /, **options: Unpack[Options]) -> Future[T]: ...
    @overload
    def submit(self: _Stores[[A], T], a: Arg[A], /, **options: Unpack[Options]) -> Future[T]: ...
    @overload
    def submit(self: _Stores[[A, B], T], a: Arg[A], b: Arg[B], /, **options: Unpack[Options]) -> Future[T]: ...
    @overload
    def submit(self: _Stores[[A, B, C], T], a: Arg[A], b: Arg[B], c: Arg[C], /, **options: Unpack[Options]) -> Future[T]: ...
    @overload
    def submit(self: _Stores[[A, B, C, D], T], a: Arg[A], b: Arg[B], c: Arg[C], d: Arg[D], /, **options: Unpack[Options]) -> Future[T]: ...
    @overload
    def submit(self: _Stores[[A, B, C, D, E], T], a: Arg[A], b: Arg[B], c: Arg[C], d: Arg[D], e: Arg[E], /, **options: Unpack[Options]) -> Future[T]: ...
    @overload
    def submit(self: _Stores[[A, B, C, D, E, F], T], a: Arg[A], b: Arg[B], c: Arg[C], d: Arg[D], e: Arg[E], f: Arg[F], /, **options: Unpack[Options]) -> Future[T]: ...
    @overload
    def submit(self: _Stores[[A, B, C, D, E, F, G], T], a: Arg[A], b: Arg[B], c: Arg[C], d: Arg[D], e: Arg[E], f: Arg[F], g: Arg[G], /, **options: Unpack[Options]) -> Future[T]: ...
    @overload
    def submit(self: _Stores[[A, B, C, D, E, F, G, H], T], a: Arg[A], b: Arg[B], c: Arg[C], d: Arg[D], e: Arg[E], f: Arg[F], g: Arg[G], h: Arg[H], /, **options: Unpack[Options]) -> Future[T]: ...
    @overload
    def submit(self: _Stores[[A, B, C, D, E, F, G, H, J], T], a: Arg[A], b: Arg[B], c: Arg[C], d: Arg[D], e: Arg[E], f: Arg[F], g: Arg[G], h: Arg[H], j: Arg[J], /, **options: Unpack[Options]) -> Future[T]: ...
    @overload
    def submit(self: _Stores[[A, B, C, D, E, F, G, H, J, K], T], a: Arg[A], b: Arg[B], c: Arg[C], d: Arg[D], e: Arg[E], f: Arg[F], g: Arg[G], h: Arg[H], j: Arg[J], k: Arg[K], /, **options: Unpack[Options]) -> Future[T]: ...
    # fmt: on
    def submit(self, /, *arguments: Any, **options: Unpack[Options]) -> Future[Any]:
        """Start the task. The same call twice in a run is one task."""
        given = [value.futures if isinstance(value, Gathered) else value for value in arguments]
        name, heavy = options.get("name") or self.__name__, options.get("heavy", False)
        return current_run().submit(Call(name, self, given, heavy, options.get("local", False)))


@overload
def cached_task(function: Callable[P, Noted[T]]) -> CachedTask[P, Noted[T], T]: ...
@overload
def cached_task(function: Callable[P, T]) -> CachedTask[P, T, T]: ...
def cached_task(function: Callable[..., Any]) -> CachedTask[..., Any, Any]:
    """Make `function` a task whose result is kept in the store, under its code and its inputs."""
    return CachedTask(function)
