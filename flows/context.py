"""Context:  posts ─┬─ criteria ─ rates per user and community, over time, matching posts
└─ keywords, topics, entities, categories ─ social personality graph
"""

from pathlib import Path
from typing import Any

import polars as pl

from ..artifacts.files import check_exists
from ..tasks.caching import Future, gather
from ..tasks.context.criteria import (
    list_matches,
    match_criteria,
    match_lexicon,
    rate_criteria,
    rate_influencers,
    rate_over_time,
)
from ..tasks.context.grammar import parse_posts
from ..tasks.context.lexicon import (
    CRITERIA_SETS,
    LEXICONS,
    knowledge_terms,
    open_categories,
    read_criteria,
    read_liwc,
)
from ..tasks.context.personality import build_personality_graph, choose_posts, relate_words
from ..tasks.context.standing import describe_standing
from ..tasks.ingest.discover import check_file
from ..tasks.ingest.tables import read_table
from ..tasks.inputs.inputs import model_source
from ..tasks.report.graphs import write_graphml
from ..tasks.text.tokenise import tokenise_part
from .communities import find_communities
from .dataset import Dataset, open_dataset
from .influence import find_influencers
from .jobs.decorator import flow
from .jobs.perform import Outcome
from .jobs.results import Results, as_files, gather_facts
from .settings import DEFAULTS, Settings


@flow
def context(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    data = open_dataset(dataset, settings, labels=False)
    data.tokens().result()
    results = find_communities(data, None) | find_influencers(data)
    results |= rate_context(data, results)
    graph = personality_graph(data, None)
    return Outcome(gather_facts(dataset, settings), as_files(results) | personality_files(graph))


def rate_context(data: Dataset, found: Results) -> Results:
    name, text = data.settings.context.criteria, data.settings.text
    criteria = read_criteria.submit(
        LEXICONS / f"{name}.txt" if name in CRITERIA_SETS else check_exists(name)
    )
    tally = data.by_user(
        lambda p: match_criteria.submit(
            p.tables["posts"], p.tokens(), criteria, text, heavy=p.is_part
        )
    )
    given = tally, criteria, found["communities"]
    rates = rate_criteria.submit(*given)
    rate_influencers.submit(rates, found["influencers"])
    return {
        "criteria": rates,
        "criteria_over_time": rate_over_time.submit(*given, found["influencers"]),
        "criteria_posts": list_matches.submit(tally),
    }


def personality_graph(
    data: Dataset, accounts: Future[pl.DataFrame] | None
) -> Future[dict[str, pl.DataFrame]]:
    """The social personality graph of `accounts`, or of everyone."""
    s, t, params = data.settings, data.tables, data.settings.context
    if accounts and accounts.skipped():
        return accounts.skip()
    posts = choose_posts.submit(t["posts"], accounts) if accounts else t["posts"]
    tokens = tokenise_part.submit(posts, name="tokenise_chosen") if accounts else data.tokens()
    if params.liwc:
        lexicons = {"category": read_liwc.submit(check_exists(params.liwc), params.traits)}
    else:
        lexicons = {"category": open_categories.submit(LEXICONS / "cognitive.txt")}
    if params.knowledge:
        table = read_table.submit(
            [check_file(Path(params.knowledge))], "knowledge", s.data, name="read_knowledge"
        )
        lexicons["knowledge"] = knowledge_terms.submit(table)
    if posts.skipped():
        return posts.skip()
    found = {
        kind: match_lexicon.submit(tokens, words, s.text, name=f"match_{kind}")
        for kind, words in lexicons.items()
    }
    if params.spacy:
        found["grammar"] = parse_posts.submit(posts, model_source(params.spacy))
    standing = describe_standing.submit(data.users(), posts, data.directed(), t["users"])
    related = relate_words.submit(data.stems(), data.word_vectors(), params.topics, s.seed)
    return build_personality_graph.submit(
        posts, data.stems(), standing, t["edges"], related, gather(found), not accounts
    )


def personality_files(graph: Future[dict[str, pl.DataFrame]]) -> dict[str, Any]:
    if graph.skipped():
        return {}
    tables = graph.result()
    return {f"personality_{name}.parquet": rows for name, rows in tables.items()} | {
        "personality.graphml": write_graphml(**tables)
    }
