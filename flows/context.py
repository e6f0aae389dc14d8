"""Context:  posts ─┬─ criteria ─ rates per user and community, over time, matching posts
└─ keywords, topics, entities, categories ─ social personality graph
"""

from pathlib import Path
from typing import Any

from riskweave.artifacts.outcomes import InputError
from riskweave.flows.communities import find_communities
from riskweave.flows.engine.jobs import Outcome
from riskweave.flows.engine.stages import Pending, fetch, skipped, stage
from riskweave.flows.influence import find_influencers
from riskweave.flows.inputs import Inputs, open_dataset
from riskweave.flows.results import Results, as_files, gather_facts
from riskweave.flows.settings import Settings
from riskweave.tasks.context.criteria import (
    list_matches,
    match_criteria,
    match_lexicon,
    rate_criteria,
    rate_influencers,
    rate_over_time,
)
from riskweave.tasks.context.grammar import parse_posts
from riskweave.tasks.context.lexicon import (
    CRITERIA_SETS,
    LEXICONS,
    knowledge_terms,
    open_categories,
    read_criteria,
    read_liwc,
)
from riskweave.tasks.context.personality import build_personality_graph, choose_posts, relate_words
from riskweave.tasks.context.standing import describe_standing
from riskweave.tasks.ingest.discover import check_file
from riskweave.tasks.ingest.tables import read_table
from riskweave.tasks.report.graphs import write_graphml
from riskweave.tasks.text.tokenise import tokenise_part


def context(dataset: str, out: str, settings: Settings) -> Outcome:
    i = open_dataset(dataset, settings, labels=False)
    fetch(i.tokens())
    results = find_communities(i, None) | find_influencers(i)
    results |= rate_context(i, results)
    graph = personality_graph(i, None)
    return Outcome(gather_facts(dataset, settings), as_files(results) | personality_files(graph))


def rate_context(i: Inputs, found: Results) -> Results:
    name, text = i.settings.context.criteria, i.settings.text
    criteria = stage(
        read_criteria, LEXICONS / f"{name}.txt" if name in CRITERIA_SETS else _file(name)
    )
    tally = i.by_user(match_criteria, lambda p: [p.tables["posts"], p.tokens(), criteria, text])
    given = tally, criteria, found["communities"]
    rates = stage(rate_criteria, *given)
    stage(rate_influencers, rates, found["influencers"])
    return {
        "criteria": rates,
        "criteria_over_time": stage(rate_over_time, *given, found["influencers"]),
        "criteria_posts": stage(list_matches, tally),
    }


def personality_graph(i: Inputs, accounts: Pending | None) -> Pending:
    """Of `accounts`, or of everyone."""
    s, t, params = i.settings, i.tables, i.settings.context
    if accounts and skipped(accounts):
        return accounts
    posts = stage(choose_posts, t["posts"], accounts) if accounts else t["posts"]
    tokens = stage(tokenise_part, posts, name="tokenise_chosen") if accounts else i.tokens()
    if params.liwc:
        lexicons = {"category": stage(read_liwc, _file(params.liwc), params.traits)}
    else:
        lexicons = {"category": stage(open_categories, LEXICONS / "cognitive.txt")}
    if params.knowledge:
        table = stage(
            read_table,
            check_file(Path(params.knowledge)),
            "knowledge",
            s.data,
            name="read_knowledge",
        )
        lexicons["knowledge"] = stage(knowledge_terms, table)
    if skipped(posts):
        return posts
    found = {
        kind: stage(match_lexicon, tokens, words, s.text, name=f"match_{kind}")
        for kind, words in lexicons.items()
    }
    if params.spacy:
        found["grammar"] = stage(parse_posts, posts, i.model_source(params.spacy))
    standing = stage(describe_standing, i.users(), t["posts"], i.directed(), t["users"])
    related = stage(relate_words, i.stems(), i.word_vectors(), params.topics, s.seed)
    return stage(
        build_personality_graph,
        posts,
        i.stems(),
        standing,
        t["edges"],
        related,
        found,
        not accounts,
    )


def personality_files(graph: Pending) -> dict[str, Any]:
    if skipped(graph):
        return {}
    tables = fetch(graph)
    return {f"personality_{name}.parquet": rows for name, rows in tables.items()} | {
        "personality.graphml": write_graphml(**tables)
    }


def _file(name: str) -> Path:
    if not Path(name).is_file():
        raise InputError(f"{name} is not a file")
    return Path(name)
