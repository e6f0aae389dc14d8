"""From a served run's form to its request.

The form names the dataset's definition, which is read when the run starts, so a retry sees a
mended file. A run on other data or with other settings is a one-off: it works in a folder of its
own, and leaves the dataset's results and current model alone.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..artifacts.files import make_folder
from ..artifacts.locks import locked
from ..artifacts.manifest import write_files
from ..artifacts.model_folder import MODEL_FILE, read_model
from ..artifacts.outcomes import InputError
from ..flows.jobs.overrides import change_settings, parse_settings, settle_settings
from ..flows.jobs.requests import Request
from ..flows.jobs.saved_model import for_scoring
from ..flows.settings import Settings
from ..flows.watch import CURRENT, read_model_folder
from .definitions import FLOWS, Definition, find_definitions, read_definition

_ONE_OFFS, _TURN = "one-off", ".turn.lock"
_SCORINGS = ("score", "crawl")


class Busy(Exception):
    """It is another run's turn."""


@dataclass(frozen=True)
class Form:
    """What is empty or None is as in the definition."""

    kind: str
    """A key of `FLOWS`."""
    name: str
    """The name of the run's folder, if it is a one-off."""
    definition: str
    dataset: str = ""
    out: str = ""
    method: str | None = None
    seed: int | None = None
    review_budget: int | None = None
    settings: str = ""
    dask: str = ""


@contextmanager
def taking_turn(form: Form, force: Sequence[str] = (), wait: bool = True) -> Iterator[Request]:
    """Runs that share an output folder take turns. Without `wait`, this may raise Busy."""
    if not all(
        Path(path).is_absolute() for path in (form.definition, form.dataset, form.out) if path
    ):
        raise InputError("give definition, dataset and out as absolute paths")
    definition, overrides = read_definition(Path(form.definition)), _overrides(form)
    dataset = Path(form.dataset or definition.source).resolve()
    out = Path(form.out or definition.out).resolve()
    changes = [*definition.changes, *overrides]
    settings = settle_settings(dataset, changes, dataset)
    regular = settle_settings(definition.source, definition.changes, definition.source)
    if form.kind == "crawl" and dataset == definition.source:
        _refuse_other_crawl(settings, regular)
    if out == definition.out:
        one_off = (dataset, settings) != (definition.source, regular)
    else:
        one_off = _is_served(out, definition)

    with _turn(out, wait):
        folder, job = out / _ONE_OFFS / form.name if one_off else out, FLOWS[form.kind].job
        if form.kind in _SCORINGS and (model := out / CURRENT / MODEL_FILE).is_file():
            _refuse_fixed(model, overrides)
            if one_off:
                write_files(folder / CURRENT, read_model_folder(model.parent))
        yield Request(
            "run" if one_off and job == "retrain" else job,
            str(dataset),
            str(folder / FLOWS[form.kind].folder),
            [{"evaluation.methods": [settings.method]}, *changes],
            str(dataset),
            dask=form.dask or definition.dask,
            force=list(force),
            form=asdict(form),
        )


def is_busy(definition: Definition) -> bool:
    try:
        with _turn(definition.out, wait=False):
            return False
    except Busy:
        return True
    except InputError:  # the run will report it
        return False


@contextmanager
def _turn(out: Path, wait: bool) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(make_folder(out) / _TURN, wait=wait))
        except BlockingIOError:
            raise Busy from None
        except OSError as error:
            raise InputError(f"cannot write to {out}: {error.strerror}") from error
        yield


def _overrides(form: Form) -> list[dict[str, Any]]:
    """The form's changes to the settings. A field must not contradict the field `settings`."""
    written = parse_settings(form.settings, "settings")
    fields: dict[str, dict[str, Any]] = {
        "method": {"method": form.method},
        "seed": {"seed": form.seed},
        "review_budget": {"decision": {"review_budget": form.review_budget or None}},
    }
    filled = {name: change for name, change in fields.items() if getattr(form, name) is not None}
    for name, change in filled.items():
        if change_settings(Settings(), written, change) != change_settings(
            Settings(), change, written
        ):
            raise InputError(f"the fields {name} and settings disagree: give {name} only once")
    return [written, *filled.values()]


def _is_served(out: Path, beside: Definition) -> bool:
    """Whether `out` holds the regular results of a dataset that is defined in the same folder."""
    for path in find_definitions(beside.path.parent):
        with suppress(InputError):
            if read_definition(path).out == out:
                return True
    return False


def _refuse_other_crawl(asked: Settings, regular: Settings) -> None:
    for name in ("platform", "server", "keywords"):
        if getattr(asked.crawl, name) != getattr(regular.crawl, name):
            raise InputError(
                f"another crawl.{name} would add to the regular dataset: "
                "give this run a dataset folder of its own"
            )


def _refuse_fixed(model: Path, overrides: list[dict[str, Any]]) -> None:
    """A scoring must not seem to follow a setting that only training reads."""
    trained = change_settings(Settings(), read_model(model).settings)
    asked = change_settings(trained, *overrides)
    wanted, used = asked.of_model(), for_scoring(model, asked).of_model()
    if fixed := [name for name in wanted if wanted[name] != used[name] and name != "encoder"]:
        raise InputError(f"setting {fixed[0]}: it was fixed when the current model was trained")
