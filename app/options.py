"""Options that several commands share. A command's signature declares it for Python and the CLI."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, Union, get_args, get_origin

from .views import View

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from gensim.models import KeyedVectors

    from ..tasks.caching.run import Record

METHODS = ["weave", "huri", "sairus", "immense"]
Location = str | PathLike[str]
Tables = Union[Location, Mapping[str, Any], "pd.DataFrame", "nx.Graph"]
Progress = Callable[["Record"], None] | None


class Option:
    """Put in a parameter's `Annotated` type, it makes the parameter a command-line option too.

    The value changes `setting`, if one is named. `flag` is by default made from the parameter's
    name, and `details` are passed to argparse.
    """

    def __init__(self, help: str, setting: str = "", flag: str = "", **details: Any) -> None:
        self.help, self.setting, self.flag, self.details = help, setting, flag, details


Data = Annotated[Tables, Option("a folder of tables or exports, or one file")]
Out = Annotated[Location, Option("the folder for results", metavar="DIR")]
Dask = Annotated[str | None, Option("use this Dask scheduler", metavar="ADDRESS")]
DryRun = Annotated[bool, Option("only say what would be removed")]
Seed = Annotated[int | None, Option("the same seed gives the same results (0)", "seed")]
Folds = Annotated[int | None, Option("the number of folds, at least 3 (5)", "folds")]
Method = Annotated[
    str | None, Option("the detector (weave)", "method", choices=METHODS, type=str.lower)
]
Encoder = Annotated[
    Location | None,
    Option("add a pretrained sentence encoder to weave", "encoder.model", metavar="NAME_OR_DIR"),
]
Views = Annotated[
    Sequence[str | View] | None, Option("a view to add to the method's own", flag="--view")
]
WordVectors = Annotated[
    Union[Location, "KeyedVectors", None],
    Option("pretrained vectors in the format of word2vec, GloVe or fastText"),
]
ReviewBudget = Annotated[
    int | None, Option("flag the N riskiest accounts", "decision.review_budget")
]
Labels = Annotated[Location | None, Option("labels in place of the dataset's own", "labels")]
Verdicts = Annotated[Location | None, Option("verdicts from the report", "verdicts")]
Influencers = Annotated[int | None, Option("the number of influencers (50)", "influence.k", "-k")]
Undirected = Annotated[bool | None, Option("influence runs both ways", "cascade.undirected")]
Weighted = Annotated[
    bool | None, Option("ignore weights", "cascade.weighted", "--unweighted", const=False)
]
Criteria = Annotated[
    Location | None,
    Option(
        "conduct (the default), iradical or your own", "context.criteria", metavar="NAME_OR_FILE"
    ),
]
Liwc = Annotated[Location | None, Option("a LIWC .dic", "context.liwc")]
Knowledge = Annotated[Location | None, Option("a table of term and entity", "context.knowledge")]
Spacy = Annotated[str | None, Option("a pipeline for entities", "context.spacy")]
Language = Annotated[str | None, Option("the posts' language (english)", "text.language")]
Geocode = Annotated[bool | None, Option("resolve profiles' place names, offline", "data.geocode")]
Pseudonymise = Annotated[
    bool | None, Option("replace ids and mentions by keyed hashes", "data.pseudonymise")
]


class Options(TypedDict, total=False):
    """What every job takes."""

    settings: Mapping[str, Any] | None
    """Overrides the dataset's riskweave.toml, with nested or dotted keys."""
    dask: Dask
    direct: Annotated[bool, Option("run in one process, without Prefect, Dask or cache")]
    force: Annotated[Sequence[str], Option("a stage to run although cached, or all")]
    progress: Progress
    """Called with a stage's record whenever its state changes."""


class DataOptions(Options, total=False):
    """What every job that reads a dataset takes."""

    language: Language
    geocode: Geocode
    pseudonymise: Pseudonymise


def parameters_of(command: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The command's parameters, with its ``**options`` spelt out."""
    found = dict(inspect.signature(command).parameters)
    if rest := found.pop("options", None):
        for name, hint in get_args(rest.annotation)[0].__annotations__.items():
            found[name] = inspect.Parameter(name, rest.KEYWORD_ONLY, default=None, annotation=hint)
    return found


def option_of(parameter: inspect.Parameter) -> Option | None:
    return getattr(parameter.annotation, "__metadata__", [None])[-1]


def accepts(parameter: inspect.Parameter, kind: type) -> bool:
    """Whether `kind` is the type of an option's value, or one of a union of them."""
    hint = get_args(parameter.annotation)[0]
    return any((get_origin(member) or member) is kind for member in (hint, *get_args(hint)))


def split_arguments(
    command: Callable[..., Any], arguments: Mapping[str, Any]
) -> tuple[list[Mapping[str, Any]], dict[str, Any]]:
    """Split a call's ``locals()`` into its changes to the settings, in order, and all else."""
    given, declared = {**arguments, **arguments.get("options", {})}, parameters_of(command)
    if unknown := arguments.get("options", {}).keys() - declared.keys():
        raise TypeError(f"{command.__name__}() got an unexpected keyword argument {min(unknown)!r}")
    changes, rest = {}, {}
    for name, parameter in declared.items():
        if (value := given.get(name)) is None:
            continue
        if (option := option_of(parameter)) and option.setting:
            value = str(value) if isinstance(value, PathLike) else value
            one_of_many = isinstance(value, str) and accepts(parameter, Sequence)
            changes[option.setting] = [value] if one_of_many else value
        else:
            rest[name] = value
    return [rest.pop("settings", {}), changes], rest
