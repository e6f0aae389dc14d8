"""The jobs. Each function is a command too, whose help is the first line of its docstring.

Heavy imports wait until a job is called.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Unpack

from . import options as shared
from .options import Data, DataOptions, Location, Option, Options, Out, split_arguments
from .result import Result
from .views import view_settings

_PROTOCOLS = ["kfold", "inductive", "time", "transfer"]
_RULES = ["starter", "keywords", "sentiment", "similarity"]
_FINDERS, _GRAPHS = ["louvain", "leiden", "stack", "cnn"], ["social", "words", "paths"]
_SEARCHES = ["ris", "pso", "memetic", "degree"]


def run(
    data: Data,
    out: Out = "out",
    *,
    method: shared.Method = None,
    folds: shared.Folds = None,
    views: shared.Views = None,
    encoder: shared.Encoder = None,
    word_vectors: shared.WordVectors = None,
    review_budget: shared.ReviewBudget = None,
    labels: shared.Labels = None,
    verdicts: shared.Verdicts = None,
    k: shared.Influencers = None,
    undirected: shared.Undirected = None,
    weighted: shared.Weighted = None,
    criteria: shared.Criteria = None,
    liwc: shared.Liwc = None,
    knowledge: shared.Knowledge = None,
    spacy: shared.Spacy = None,
    seed: shared.Seed = None,
    **options: Unpack[DataOptions],
) -> Result:
    """Score everyone, and find communities, influencers and context.

    Every stage that the data allows runs, and the report says which were skipped.
    """
    return _launch(run, locals())


def score(
    data: Data,
    model: Annotated[Location | None, Option("a run's model folder", metavar="DIR")] = None,
    out: Out = "scored",
    *,
    since: Annotated[
        Location | None, Option("an earlier scoring, to say what changed", "since", metavar="DIR")
    ] = None,
    encoder: shared.Encoder = None,
    review_budget: shared.ReviewBudget = None,
    geocode: shared.Geocode = None,
    pseudonymise: shared.Pseudonymise = None,
    **options: Unpack[Options],
) -> Result:
    """Score users with a saved model, or with the starter model alone.

    Nothing is trained, and no label reaches a score.
    """
    return _launch(score, locals())


def evaluate(
    data: Data,
    out: Out = "evaluation",
    *,
    methods: Annotated[
        Sequence[str] | None,
        Option(
            f"{', '.join(shared.METHODS)}, a baseline, stack or cnn",
            "evaluation.methods",
            "--method",
            type=str.lower,
        ),
    ] = None,
    task: Annotated[
        str | None, Option("what to evaluate", "evaluation.task", choices=["risk", "communities"])
    ] = None,
    baselines: Annotated[
        str | None,
        Option(
            "quick leaves out Doc2Vec", "evaluation.baselines", choices=["all", "quick", "none"]
        ),
    ] = None,
    protocol: Annotated[
        str | None, Option("how to split (kfold)", "evaluation.protocol", choices=_PROTOCOLS)
    ] = None,
    test: Annotated[
        Location | None,
        Option("train on DATA and test on this network", "evaluation.test", metavar="OTHER"),
    ] = None,
    grid: Annotated[
        Mapping[str, Sequence[Any]] | None,
        Option("values to try for a setting", "evaluation.grid", metavar="KEY=A,B"),
    ] = None,
    ablate: Annotated[
        bool | None,
        Option("try content, relations and space alone and combined", "evaluation.ablate"),
    ] = None,
    folds: shared.Folds = None,
    views: shared.Views = None,
    encoder: shared.Encoder = None,
    word_vectors: shared.WordVectors = None,
    labels: shared.Labels = None,
    verdicts: shared.Verdicts = None,
    seed: shared.Seed = None,
    **options: Unpack[DataOptions],
) -> Result:
    """Compare methods and baselines on held-out users."""
    protocol = protocol or ("transfer" if test else None)
    return _launch(evaluate, locals())


def label(
    data: Data,
    out: Out = "labelled",
    *,
    rule: Annotated[
        str | None, Option("what makes a user risky", "label.rule", choices=_RULES)
    ] = None,
    keywords: Annotated[
        Location | None, Option("words or phrases that make a post risky", "label.keywords")
    ] = None,
    reference: Annotated[
        Location | None, Option("known risky text to compare users with", "label.reference")
    ] = None,
    threshold: Annotated[float | None, Option("risky above this score", "label.threshold")] = None,
    share: Annotated[float | None, Option("risky are this share of users", "label.share")] = None,
    borderline: Annotated[
        bool | None,
        Option("risky users with mostly safe neighbours become safe", "label.borderline"),
    ] = None,
    neighbours: Annotated[
        bool | None, Option("users who follow 10% risky accounts become risky", "label.neighbours")
    ] = None,
    labels: shared.Labels = None,
    verdicts: shared.Verdicts = None,
    seed: shared.Seed = None,
    **options: Unpack[DataOptions],
) -> Result:
    """Make labels by a rule, if you have none."""
    rule = rule or ("keywords" if keywords else "similarity" if reference else None)
    return _launch(label, locals())


def communities(
    data: Data,
    out: Out = "communities",
    *,
    method: Annotated[
        str | None,
        Option("stack with a groups table, else louvain", "communities.method", choices=_FINDERS),
    ] = None,
    graph: Annotated[
        str | None, Option("what joins users", "communities.graph", choices=_GRAPHS)
    ] = None,
    weighted: shared.Weighted = None,
    seed: shared.Seed = None,
    **options: Unpack[DataOptions],
) -> Result:
    """Find communities, or infer known groups."""
    return _launch(communities, locals())


def influence(
    data: Data,
    out: Out = "influence",
    *,
    k: shared.Influencers = None,
    method: Annotated[
        str | None, Option("how to choose them (ris)", "influence.method", choices=_SEARCHES)
    ] = None,
    model: Annotated[
        str | None,
        Option(
            "independent cascade or linear threshold (ic)", "cascade.model", choices=["ic", "lt"]
        ),
    ] = None,
    scores: Annotated[
        Location | None,
        Option(
            "a run whose flagged accounts are the risky ones", "influence.scores", metavar="DIR"
        ),
    ] = None,
    undirected: shared.Undirected = None,
    weighted: shared.Weighted = None,
    labels: shared.Labels = None,
    verdicts: shared.Verdicts = None,
    seed: shared.Seed = None,
    **options: Unpack[DataOptions],
) -> Result:
    """Find who can spread a message furthest."""
    return _launch(influence, locals())


def context(
    data: Data,
    out: Out = "context",
    *,
    criteria: shared.Criteria = None,
    liwc: shared.Liwc = None,
    knowledge: shared.Knowledge = None,
    spacy: shared.Spacy = None,
    k: shared.Influencers = None,
    undirected: shared.Undirected = None,
    weighted: shared.Weighted = None,
    seed: shared.Seed = None,
    **options: Unpack[DataOptions],
) -> Result:
    """Rate criteria, and build the social personality graph."""
    return _launch(context, locals())


def coordination(
    data: Data,
    out: Out = "coordination",
    *,
    window: Annotated[
        str | None,
        Option(
            "the most time between two shares, by default 60s",
            "coordination.window",
            metavar="TIME",
        ),
    ] = None,
    all_pairs: Annotated[
        bool | None, Option("also list the pairs that chance explains", "coordination.all_pairs")
    ] = None,
    seed: shared.Seed = None,
    **options: Unpack[DataOptions],
) -> Result:
    """Find accounts that share the same things at the same moments."""
    return _launch(coordination, locals())


def demo(
    out: Out = "out",
    *,
    users: Annotated[int, Option("the size of the network")] = 2000,
    unlabelled: Annotated[bool, Option("leave the labels out")] = False,
    method: shared.Method = None,
    review_budget: shared.ReviewBudget = None,
    verdicts: shared.Verdicts = None,
    k: shared.Influencers = None,
    seed: shared.Seed = None,
    **options: Unpack[Options],
) -> Result:
    """Run on a generated, synthetic network.

    The network is written to ``out/data``.
    """
    from ..artifacts.manifest import check_files
    from ..artifacts.run_record import RUN_RECORD
    from ..flows.jobs.outputs import OUTPUTS
    from ..tasks.ingest.synthetic import write_network

    check_files(Path(out).expanduser(), [*OUTPUTS["run"], RUN_RECORD])
    seed = seed or 0
    data = write_network(
        Path(out).expanduser() / "data", users, seed, labelled=0 if unlabelled else 0.6
    )
    return _launch(run, locals())


def crawl(
    data: Annotated[Location, Option("the dataset folder to fill or update")],
    *,
    platform: Annotated[
        str | None, Option("where to crawl", "crawl.platform", choices=["bluesky", "mastodon", "x"])
    ] = None,
    keywords: Annotated[
        Sequence[str] | None,
        Option("a word or phrase to search for", "crawl.keywords", "--keyword", metavar="WORD"),
    ] = None,
    server: Annotated[
        str | None, Option("the API's address; Mastodon needs one", "crawl.server", metavar="URL")
    ] = None,
    budget: Annotated[
        int | None, Option("the most posts and accounts to fetch this time (2000)", "crawl.budget")
    ] = None,
    **options: Unpack[Options],
) -> Result:
    """Collect a dataset from Bluesky, Mastodon or X."""
    return _launch(crawl, locals(), out=data)


def train_starter(
    data: Annotated[Location, Option("a folder of labelled corpora")],
    out: Out = "starter",
    *,
    spam: Annotated[
        Location | None,
        Option("a dataset with labelled spam", "train_starter.spam", metavar="DATA"),
    ] = None,
    leave_out: Annotated[
        Sequence[str] | None, Option("a corpus or language to test on", "train_starter.leave_out")
    ] = None,
    seed: shared.Seed = None,
    **options: Unpack[Options],
) -> Result:
    """Train a starter model, like the one that comes with riskweave."""
    return _launch(train_starter, locals())


def rerun(
    run: Annotated[Location, Option("its id, its name in Prefect, or its output folder")],
    stages: Annotated[Sequence[str], Option("run it again although cached", flag="--stage")] = (),
    *,
    dask: shared.Dask = None,
    progress: shared.Progress = None,
) -> Result:
    """Resume a run, or run one of its stages again."""
    from ..deployments.launch import relaunch

    return Result(relaunch(str(run), stages, dask, progress=progress))


def _launch(job: Callable[..., Result], arguments: Mapping[str, Any], **more: Any) -> Result:
    from ..deployments.launch import launch

    changes, rest = split_arguments(job, arguments)
    if views := rest.pop("views", None):
        changes.append(view_settings(views))
    with ExitStack() as stack:
        if (vectors := rest.pop("word_vectors", None)) is not None:
            from ..tasks.text.keyed_vectors import as_vector_file

            changes.append({"word2vec.pretrained": stack.enter_context(as_vector_file(vectors))})
        return Result(launch(job.__name__, changes=changes, **rest, **more), rest["data"])
