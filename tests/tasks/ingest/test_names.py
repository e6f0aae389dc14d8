"""A known user's name in other people's text, under pseudonyms and after forgetting."""

import time

import pytest

from riskweave.tasks.ingest.forgotten import Forgotten, find_secrets, load_forgotten
from riskweave.tasks.ingest.schema import DataParams
from riskweave.tasks.ingest.tables import read_protected
from riskweave.tasks.text.tokenise import tokenise_posts

KEY = Forgotten(b"key", frozenset())
FORMS = [
    "@{}",
    "＠{}",
    "ask {}, please",
    "{}'s idea",
    "RT {}: hello",
    "/u/{}",
    "U/{}",
    "/user/{}/comments",
    "https://{}.example.org/about",
    "t.me/{}",
    "example.de/?who={}&x=1",
    "example.de/go%2F{}",
    "#{}",
    "_{}_",
    "**{}**",
    "@{}@social.example",
    "你好{}你好",
    "line\n{}.",
]


@pytest.mark.parametrize(
    "name", ["Zorbla", "zor_bla.x-9", "bo", "_zor_", "зорбла", "राम", "1234567"]
)
def test_a_name_goes_wherever_it_stands_as_a_word(name):
    core, forgotten = name.strip("_").lower(), KEY.including(set(), {name})
    hide_all = KEY.scrubber([name], True, "en")
    for spelt in (name, name.upper(), name.title()):
        for text in (form.format(spelt) for form in FORMS):
            assert core not in hide_all(text).lower().replace("about", "") and "p_" in hide_all(
                text
            )
            assert core not in forgotten.scrub(text).lower().replace("about", "")
    for other in (f"x{core}", f"{core}ायण", f"{core}_art", f"{core}9"):
        assert hide_all(other) == other == forgotten.scrub(other)


def test_disguised_names_and_those_of_several_words_get_the_users_pseudonym():
    hide = KEY.scrubber(["zorbla", "Ann Lee", "Ann"], True, "en")
    assert hide("ｚｏｒｂｌａ zor\u200bbla ZORBLA") == " ".join([KEY.pseudonym("zorbla")] * 3)
    assert hide("ann lee met Ann") == f"{KEY.pseudonym('ann_lee')} met {KEY.pseudonym('ann')}"


@pytest.mark.parametrize("name", ["the", "love", "7", "2024", "a"])
def test_an_everyday_word_goes_only_where_it_is_marked_as_a_name(name):
    for hide in (KEY.scrubber([name], True, "en"), KEY.including({name}, set()).scrub):
        assert hide(plain := f"{name.title()} day: we {name} and/{name} it.") == plain
        for form in ("@{}", "/user/{}", "t.me/{}", "{}.example.org", "RT {}: hi"):
            assert hide(form.format(name)) != form.format(name)


def test_time_grows_with_the_text_and_not_with_the_names():
    names = [f"user.{n}" for n in range(20_000)]
    hide = KEY.including({"gone"}, set()).scrubber(names, True, "en")
    started = time.process_time()
    for text in ("user." * 5000, "a" + "_" * 100_000, "@" * 100_000, " ".join(names[:2000])):
        assert "user.1" not in hide(text)
    assert time.process_time() - started < 5


@pytest.fixture
def protect(tmp_path, home):
    files = {
        "posts": "user_id,text\nzorbla,hello\n22,RT Quix: hello\n22,thanks ZORBLA and quix.x.org",
        "edges": "source,target\n@Zorbla,22\n22,33\n22,zorbla-fan",
        "users": "user_id,username\n33,Quix\n22,Wombly\nzorbla,\nzorbla-fan,",
        "interactions": "user_id,object_id\n22,https://t.me/zorbla\n22,33",
    }
    for name, content in files.items():
        (tmp_path / f"{name}.csv").write_text(content)

    def protect(pseudonymise):
        paths = {name: [tmp_path / f"{name}.csv"] for name in files}
        params, secrets = DataParams(pseudonymise=pseudonymise), find_secrets(tmp_path, True)
        return read_protected(paths, [], [], params, "en", secrets).value

    return protect


def test_no_table_and_no_vocabulary_holds_a_name_from_any_table(protect):
    parts = protect(True)
    everything = str([rows.rows() for rows in parts.values()]).lower()
    everything += str(tokenise_posts(parts["posts"]).words.to_list())
    assert not any(name in everything for name in ("zorbla", "quix", "wombly"))
    assert len(parts["posts"]) == 3 and "thanks" in everything


def test_a_user_is_forgotten_under_every_spelling_and_name(protect, tmp_path):
    key = load_forgotten(find_secrets(tmp_path, True))
    key.including({"@Zorbla", "33"}, set()).save(tmp_path)
    parts = protect(False)
    assert parts["posts"]["text"].to_list() == ["thanks [forgotten] and [forgotten].x.org"]
    assert parts["edges"]["target"].to_list() == ["zorbla-fan"]
    assert parts["interactions"]["object_id"].to_list() == ["33", "https://t.me/[forgotten]"]
