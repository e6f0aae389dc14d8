"""The command line's commands and options. An option with a dot in its `dest` is a setting."""

import argparse
import tomllib
from pathlib import Path
from typing import Any, NoReturn

METHODS = ["weave", "huri", "sairus", "immense"]
_COMMANDS = {
    "run": "score everyone, and find communities, influencers and context",
    "score": "score new users with a saved model",
    "evaluate": "compare methods and baselines on held-out users",
    "label": "make labels by a rule, if you have none",
    "communities": "find communities, or infer known groups",
    "influence": "find who can spread a message furthest",
    "context": "rate criteria, and build the social personality graph",
    "demo": "run on a generated, synthetic network",
    "check": "say how a dataset is read and what can run on it",
    "crawl": "collect a dataset from Bluesky, Mastodon or X",
    "export": "write a run's results for a spreadsheet, Gephi or Ozone",
    "serve": "serve datasets in Prefect's UI, with schedules",
    "rerun": "resume a run, or run one of its stages again",
    "forget": "remove a person from crawls, results, models and later runs",
    "prune": "free stored artifacts that no kept run needs",
}
_OUT = {
    "run": "out",
    "demo": "out",
    "score": "scored",
    "evaluate": "evaluation",
    "label": "labelled",
}
_READERS = "run score evaluate label communities influence context"
_JOBS = f"{_READERS} demo crawl"
_ON: dict[str, Any] = {"action": "store_true", "default": None}
_OFF: dict[str, Any] = {"action": "store_false", "default": None}
_NUMBER: dict[str, Any] = {"type": int, "metavar": "N"}
_FILE: dict[str, Any] = {"metavar": "FILE"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="riskweave", description="Rank a network's accounts for human review.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    subs = {n: commands.add_parser(n, help=does, description=does) for n, does in _COMMANDS.items()}

    def option(users: str, flag: str, help: str, **details: Any) -> None:
        for name in users.split():
            subs[name].add_argument(flag, help=help, **details)

    option(
        f"{_READERS} check", "data", "a folder of tables or exports, or one file", metavar="DATA"
    )
    for name in [*_READERS.split(), "demo"]:
        option(
            name,
            "--out",
            "the folder for results (%(default)s)",
            default=_OUT.get(name, name),
            metavar="DIR",
        )
    for add in (_detection, _labelling, _analysis, _upkeep, _shared):
        add(option)
    return parser


def _detection(option: Any) -> None:
    option("score", "--model", "a run's model folder", required=True, metavar="DIR")
    option(
        "score", "--since", "an earlier scoring, to say what changed", dest=".since", metavar="DIR"
    )
    option("run demo", "--method", "the detector (weave)", type=str.lower, choices=METHODS)
    option("demo", "--users", "the size of the network (2000)", **_NUMBER)
    many = {"action": "append", "dest": "methods", "type": str.lower, "metavar": "M"}
    option(
        "evaluate",
        "--method",
        f"{', '.join(METHODS)}, a baseline, stack or cnn; may be repeated",
        **many,
    )
    option(
        "evaluate",
        "--task",
        "what to evaluate",
        choices=["risk", "communities"],
        dest="evaluation.task",
    )
    option("evaluate", "--baselines", "quick leaves out Doc2Vec", choices=["all", "quick", "none"])
    option(
        "evaluate",
        "--protocol",
        "how to split (kfold)",
        choices=["kfold", "inductive", "time", "transfer"],
    )
    option("evaluate", "--test", "train on DATA and test on this network", metavar="OTHER")
    grid = {"action": "append", "type": _axis, "metavar": "KEY=A,B"}
    option("evaluate", "--grid", "values to try for a setting; may be repeated", **grid)
    option("evaluate", "--ablate", "try content, relations and space alone and combined", **_ON)
    option("run evaluate", "--folds", "the number of folds (5)", dest=".folds", **_NUMBER)
    encoder = {"dest": "encoder.model", "metavar": "NAME_OR_DIR"}
    option(
        "run score evaluate", "--encoder", "add a pretrained sentence encoder to weave", **encoder
    )
    budget = {"dest": "decision.review_budget", **_NUMBER}
    option("run score demo", "--review-budget", "flag the N riskiest accounts", **budget)


def _labelling(option: Any) -> None:
    rules, share = ["keywords", "sentiment", "similarity"], {"type": float, "metavar": "X"}
    option("label", "--rule", "what makes a user risky", choices=rules)
    option("label", "--keywords", "words or phrases that make a post risky", **_FILE)
    option("label", "--reference", "known risky text to compare users with", **_FILE)
    option("label", "--threshold", "risky above this score", dest="label.threshold", **share)
    option("label", "--share", "risky are this share of users", dest="label.share", **share)
    option("label", "--borderline", "risky users with mostly safe neighbours become safe", **_ON)
    option("label", "--neighbours", "users who follow 10%% risky accounts become risky", **_ON)
    labelled = "run evaluate label influence check"
    option(labelled, "--labels", "labels in place of the dataset's own", dest=".labels", **_FILE)
    option(f"{labelled} demo", "--verdicts", "verdicts from the report", dest=".verdicts", **_FILE)


def _analysis(option: Any) -> None:
    methods = ["louvain", "leiden", "stack", "cnn"]
    option("communities", "--method", "stack with a groups table, else louvain", choices=methods)
    option("communities", "--graph", "what joins users", choices=["social", "words", "paths"])
    option("influence", "-k", "the number of influencers (50)", **_NUMBER)
    option(
        "run context demo", "-k", "the number of influencers (50)", dest="influence.k", **_NUMBER
    )
    option(
        "influence",
        "--method",
        "how to choose them (ris)",
        choices=["ris", "pso", "memetic", "degree"],
    )
    model = {"choices": ["ic", "lt"], "dest": "cascade.model"}
    option("influence", "--model", "independent cascade or linear threshold (ic)", **model)
    scores = {"dest": "influence.scores", "metavar": "DIR"}
    option("influence", "--scores", "a run whose flagged accounts are the risky ones", **scores)
    spread = "run influence context"
    option(spread, "--undirected", "influence runs both ways", dest="cascade.undirected", **_ON)
    option(
        f"{spread} communities", "--unweighted", "ignore weights", dest="cascade.weighted", **_OFF
    )
    criteria = {"dest": "context.criteria", "metavar": "NAME_OR_FILE"}
    option("run context", "--criteria", "conduct (the default), iradical or your own", **criteria)
    option("run context", "--liwc", "a LIWC .dic", dest="context.liwc", **_FILE)
    option(
        "run context",
        "--knowledge",
        "a table of term and entity",
        dest="context.knowledge",
        **_FILE,
    )
    option(
        "run context", "--spacy", "a pipeline for entities", dest="context.spacy", metavar="NAME"
    )


def _upkeep(option: Any) -> None:
    option("crawl", "data", "the dataset folder to fill or update", metavar="DATA")
    option("crawl", "--platform", "where to crawl", choices=["bluesky", "mastodon", "x"])
    words = {"action": "append", "dest": "keywords", "metavar": "WORD"}
    option("crawl", "--keyword", "a word or phrase to search for; may be repeated", **words)
    option("crawl", "--server", "the API's address; Mastodon needs one", metavar="URL")
    option("crawl", "--budget", "the most posts and accounts to fetch this time (2000)", **_NUMBER)
    option("export", "out", "a run's output folder", metavar="OUT")
    formats = {
        "action": "append",
        "dest": "formats",
        "choices": ["csv", "gexf", "graphml", "ozone"],
    }
    option("export", "--format", "may be repeated (all but ozone)", **formats)
    option("export", "--data", "the run's dataset, if it has moved", metavar="DATA")
    option(
        "export",
        "--labeler",
        "for ozone: write label records too, from this service",
        metavar="DID",
    )
    option("export", "--value", "with --labeler: the label to give (risky)")
    option(
        "export", "--verdicts", "for ozone: verdicts that are not in the dataset's folder", **_FILE
    )
    option("serve", "folder", "a folder with one TOML file per dataset", metavar="FOLDER")
    option("serve", "--port", "the UI's port on this machine (4200)", **_NUMBER)
    option("serve", "--limit", "how many runs may overlap (2)", **_NUMBER)
    option("serve", "--work-pool", "only print a prefect.yaml for this pool", metavar="NAME")
    option("rerun", "run", "its id, its name in Prefect, or its output folder", metavar="RUN")
    stage = {"action": "append", "metavar": "NAME"}
    option(
        "rerun", "--stage", "run it again although cached; may be repeated", dest="stages", **stage
    )
    option(_JOBS, "--force", "a stage to run although cached, or all", **stage)
    option("forget", "user", "an id, a user name or a pseudonym", metavar="USER")
    only = {"action": "append", "dest": "datasets", "metavar": "DATA"}
    option("forget", "--dataset", "forget the user only in this one; may be repeated", **only)
    option("forget", "--all", "in every dataset that has the user", dest="all_datasets", **_ON)
    option("forget", "--in-advance", "also if the user is in no dataset yet", **_ON)
    moved = {"action": "append", "dest": "folders", "metavar": "DIR"}
    option("forget", "--folder", "a crawl or results that were moved or copied", **moved)
    option(
        "prune", "--older-than", "free what was last used before this, such as 30d", metavar="AGE"
    )
    option(
        "prune", "--max-size", "free until the store is this small, such as 10GB", metavar="SIZE"
    )
    option("forget prune", "--dry-run", "only say what would be removed", **_ON)


def _shared(option: Any) -> None:
    readers, learners = f"{_READERS} check", _READERS.replace("score ", "")
    option(
        readers,
        "--pseudonymise",
        "replace ids and mentions by keyed hashes",
        dest="data.pseudonymise",
        **_ON,
    )
    option(
        readers, "--geocode", "resolve profiles' place names, offline", dest="data.geocode", **_ON
    )
    option(
        learners,
        "--language",
        "the posts' language (english)",
        dest="text.language",
        metavar="NAME",
    )
    option(f"{learners} demo", "--seed", "the same seed gives the same results (0)", **_NUMBER)
    option(
        f"{_JOBS} check",
        "--settings",
        "TOML settings, over those in DATA/riskweave.toml",
        type=Path,
        **_FILE,
    )
    assign = {"action": "append", "type": _assignment, "metavar": "KEY=VALUE"}
    option(
        f"{_JOBS} check", "--set", "one setting, such as fusion.hidden=5; may be repeated", **assign
    )
    option(f"{_JOBS} rerun", "--dask", "use this Dask scheduler", metavar="ADDRESS")
    option(_JOBS, "--direct", "run in one process, without Prefect, Dask or cache", **_ON)
    option(f"{_JOBS} rerun", "--quiet", "show no progress", action="store_true")


def _assignment(text: str) -> tuple[str, Any]:
    key, value = _split(text)
    return key, _value(value)


def _axis(text: str) -> tuple[str, list[Any]]:
    key, points = _split(text)
    return key, [
        [*map(_value, p.split("+"))] if "+" in key else _value(p) for p in points.split(",")
    ]


def _split(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write {text!r} as KEY=VALUE")
    return key.strip(), value


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()
