import re
from datetime import datetime

import networkx as nx
import numpy as np
import polars as pl
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

import riskweave
from riskweave.tasks.context.lexicon import LEXICONS
from riskweave.tasks.context.standing import pagerank
from riskweave.tasks.text.phrases import find_phrases
from riskweave.tasks.text.stems import TextParams
from riskweave.tasks.text.tokenise import tokenise_posts

POSTS = {
    "believer": [
        "I love my faith. Islam teaches peace and I am so happy to be a Muslim",
        "Jesus died for us all, and God will destroy sin. Fight the good fight, Christians!",
        "We pray for them all. Judaism is my home and our rabbi is the best",
    ],
    "depressed": [
        "I hate myself and I feel worthless, sick and hopeless. The depression is killing me",
        "Some days I want to die. I deserve to be shot, I should be killed, "
        "I think about killing myself",
        "I am so alone, nobody listens, anxiety ruined my life and I hate my brain",
    ],
    "cook": [
        "Skills and shooting stars",
        "RT @bully: kill them all",
        "these cakes are all gone #baking",
    ],
    "bully": ["We are KILLING them all", "They are vermin, kill them all", "hello Berlin"],
}


@pytest.fixture
def run(tmp_path):
    rows = [
        (user, text, datetime(2024, 1 + 3 * n, 5))
        for user, own in POSTS.items()
        for n, text in enumerate(own)
    ]
    data = {
        "posts": pl.DataFrame(rows, ["user_id", "text", "created_at"], orient="row"),
        "edges": pl.DataFrame({"source": ["believer", "cook"], "target": ["depressed", "bully"]}),
    }

    def run(**context):
        return riskweave.context(data, tmp_path / "out", settings={"context": context}, direct=True)

    return run


def rates(result, name="criteria"):
    return pl.from_pandas(result.table(name))


def test_faith_depression_and_reposts_score_zero_by_default_and_conduct_does_not(run):
    result = run()
    users = rates(result).filter(scope="user")
    assert users.filter(pl.col("hits") > 0).select("id", "criterion", "hits").rows() == [
        ("bully", "racism", 1),
        ("bully", "violence", 2),
    ]
    assert len(users) == 4 * 5 and users.filter(pl.col("id") != "bully")["rate"].sum() == 0
    violence = (LEXICONS / "conduct.txt").read_text().partition("[violence]")[2]
    entries = len(re.findall(r"(?m)^[^-\s]", violence))
    assert users.filter(id="bully", criterion="violence").select("rate", "per_1000_words").row(
        0
    ) == pytest.approx((1 / entries, 2000 / 13))
    assert rates(result).filter(scope="community", criterion="violence")[
        "hits"
    ].sort().to_list() == [0, 2]
    assert rates(result, "criteria_over_time").filter(id="bully", criterion="violence")[
        "hits"
    ].to_list() == [1, 1, 0]
    assert set(result.table("criteria_posts").text) == set(POSTS["bully"][:2])
    assert not re.search(
        "relig|health|politic|sad|nervous",
        " ".join(result.table("personality_nodes").query("kind == 'category'").name),
    )


def test_the_thesiss_criteria_run_only_by_name(run):
    users = rates(run(criteria="iradical")).filter(scope="user", id="believer")
    assert (
        len(users) == 14
        and users.filter(pl.col("criterion").str.starts_with("C4"))["rate"][0] > 0.4
    )


def test_table_4_4_gives_the_thesiss_average(tmp_path):
    table = {
        2: [10, 10, 10, 0, 0],
        3: [0, 0, 0, 0, 14.3],
        4: [0.5, 27, 11, 5, 11],
        5: [30.7, 30.7, 30.8, 15.4, 15.4],
    }
    table |= {8: [10, 0, 0, 10, 10], 11: [0, 28.6, 0, 0, 0], 12: [0, 3, 0, 0, 0], 6: [50] * 5}
    average = next(
        line
        for line in (LEXICONS / "iradical.txt").read_text().splitlines()
        if line.startswith("@average")
    )
    sets = [f"[C{c}]\n" + ",".join(f"c{c}w{n}" for n in range(1000)) for c in table]
    (tmp_path / "set.txt").write_text("\n".join([average, *sets]))
    texts = [
        " ".join(f"c{c}w{n}" for c, row in table.items() for n in range(round(10 * row[s])))
        for s in range(5)
    ]
    posts = pl.DataFrame({"user_id": range(5), "text": texts})
    result = riskweave.context(
        posts, tmp_path, criteria=tmp_path / "set.txt", settings={"word2vec.epochs": 1}, direct=True
    )
    assert any("is 8.097%" in note for note in result.manifest["notes"])


words = st.sampled_from(["ab", "abc", "b", "cd"])


@given(
    st.lists(st.lists(words, min_size=1, max_size=8), min_size=1, max_size=4),
    st.lists(words | st.just("ab*"), min_size=1, max_size=2),
    st.lists(st.lists(words, max_size=2), max_size=2),
)
def test_phrases_match_as_a_regular_expression_does(posts, first, rest):
    texts = [" ".join(post) for post in posts]
    tokens = tokenise_posts(pl.DataFrame({"user_id": "a", "text": texts}))
    pattern = " ".join(
        f"(?:{'|'.join(place or ['*'])})".replace("*", r"\w*") for place in [first, *rest]
    )
    found = find_phrases(tokens, [[first, *rest]], TextParams(language="none"))[0]
    assert np.bincount(found, minlength=len(texts)).tolist() == [
        len(re.findall(rf"(?<!\w)(?=\w)(?={pattern}\b)", t)) for t in texts
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [("# nothing", "no entries"), ("[a]\nkill @who", "line 2: @who"), ("_ them", "line 1")],
)
def test_a_wrong_criteria_file_is_named(run, tmp_path, text, message):
    (tmp_path / "own.txt").write_text(text)
    with pytest.raises(riskweave.InputError, match=message):
        run(criteria=str(tmp_path / "own.txt"))


def test_the_personality_graph_with_a_dictionary_a_knowledge_base_and_spacy(run, tmp_path):
    (tmp_path / "a.dic").write_text(
        "%\n1\tposemo (Positive)\n2\trelig\n%\nhapp*\t1\nlove\t1\nfaith\t2\n:)\t1\n"
    )
    (tmp_path / "kb.csv").write_text("Label;QID\nBerlin;Q64\nshooting star;Q131559")
    pipeline = spacy.blank("en")
    pipeline.add_pipe("entity_ruler").add_patterns(
        [{"label": "GPE", "pattern": "Berlin"}, {"label": "NORP", "pattern": "Muslim"}]
    )
    pipeline.add_pipe("attribute_ruler").add([[{"LOWER": "hello"}]], {"POS": "INTJ"})
    pipeline.to_disk(tmp_path / "pipeline")
    result = run(
        liwc=str(tmp_path / "a.dic"),
        knowledge=str(tmp_path / "kb.csv"),
        spacy=str(tmp_path / "pipeline"),
    )
    graph = nx.read_graphml(result.out / "personality.graphml")
    assert (len(graph), graph.number_of_edges()) == (
        len(result.table("personality_nodes")),
        len(result.table("personality_edges")),
    )
    post = {about["text"]: node for node, about in graph.nodes.items() if about["kind"] == "post"}
    assert {"knowledge:Q64", "entity:Berlin (GPE)", "part of speech:INTJ", "keyword:berlin"} <= set(
        graph[post["hello Berlin"]]
    )
    assert (
        "knowledge:Q131559" in graph[post[POSTS["cook"][0]]]
        and "hashtag:#baking" in graph[post[POSTS["cook"][2]]]
    )
    assert graph[post[POSTS["believer"][0]]]["category:posemo"]["weight"] == 2
    assert "category:relig" not in graph and not any("NORP" in node for node in graph)
    assert graph["user:bully"][post["hello Berlin"]]["time"].startswith("2024-07-05")
    assert "user:bully" in graph["user:cook"] and "stem:skill" in graph["keyword:skills"]
    assert graph.nodes["user:bully"]["followers"] == 1 and any(
        node.startswith("topic:") for node in graph
    )


def test_synonyms_are_words_of_the_same_planted_topic(rng, tmp_path):
    topics = [[f"{start}{vowel}{end}" for vowel in "aiou" for end in "bdgkmp"] for start in "zvj"]
    texts = [" ".join(rng.choice(topics[user % 3], 30)) for user in range(150)]
    posts = pl.DataFrame({"user_id": range(150), "text": texts})
    edges = riskweave.context(
        posts, tmp_path, settings={"word2vec.epochs": 20, "word2vec.size": 24}, direct=True
    ).table("personality_edges")
    names = {f"keyword:{word}" for word in topics[0]}
    alike = edges[(edges.kind == "synonym") & edges.source.isin(names)].target
    assert len(alike) > 20 and alike.isin(names).mean() > 0.9


def test_pagerank_is_networkxs():
    graph = nx.gnm_random_graph(60, 120, seed=0, directed=True)
    wanted = list(nx.pagerank(graph, tol=1e-10, max_iter=500).values())
    assert pagerank(nx.to_scipy_sparse_array(graph, dtype=float)) == pytest.approx(wanted, abs=1e-5)
