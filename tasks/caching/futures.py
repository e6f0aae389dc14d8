"""The result of a task, which can be passed to other tasks before it exists."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, overload

from ...artifacts.codec import to_parquet
from ...artifacts.outcomes import InputError
from ...artifacts.store import Ref, Store

if TYPE_CHECKING:
    from prefect.futures import PrefectConcurrentFuture

    from .run import Run


@dataclass(frozen=True, eq=False)
class Future[Value]:
    """A typed handle on a Prefect future. Tasks pass references, and the store has the values."""

    run: Run
    task: str
    source: PrefectConcurrentFuture[Ref] | Ref
    """Prefect replaces the future by its reference before a dependent task starts."""
    piece: int | None = None
    required: bool = True

    def result(self) -> Value:
        """Wait for the value. If the task was skipped, raise its reason as an InputError."""
        if (ref := self.ref()).skipped:
            raise InputError(ref.skipped)
        return self.run.store.get(ref)

    def parquet(self) -> Iterator[memoryview]:
        """A table as the content of a Parquet file. It is read only when that is asked for."""
        store = self.run.store
        yield (
            store.get_parquet(self.ref())
            if isinstance(store, Store)
            else to_parquet(store.get(self.ref()))
        )

    def skipped(self) -> str:
        """Wait for the task, and return the reason if it was skipped."""
        return self.ref().skipped

    def skip(self) -> Future[Any]:
        """This skipped future, to return in place of one of any type."""
        return self

    def optional(self) -> Future[Value | None]:
        """The same future, which gives None instead of passing on a skip."""
        return replace(self, required=False)

    def pieces[T](self: Future[Iterator[T]], count: int) -> list[Future[T]]:
        """A future for each of the `count` values that the task yields."""
        return [Future(self.run, self.task, self.source, at) for at in range(count)]

    def ref(self) -> Ref:
        ref = self.source if isinstance(self.source, Ref) else self.run.wait(self.source)
        return ref if self.piece is None or ref.skipped else ref.pieces[self.piece]


@dataclass(frozen=True)
class Gathered[Value]:
    futures: Any


@overload
def gather[T](futures: Mapping[str, Future[T]]) -> Gathered[dict[str, T]]: ...
@overload
def gather[T](futures: Sequence[Future[T]]) -> Gathered[list[T]]: ...
def gather(futures: Mapping[str, Future[Any]] | Sequence[Future[Any]]) -> Gathered[Any]:
    """Pass several futures as one dict or list of their values."""
    return Gathered(dict(futures) if isinstance(futures, Mapping) else list(futures))
