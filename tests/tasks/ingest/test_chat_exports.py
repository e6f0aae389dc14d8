"""Chats, comments and other tools' exports, read without a flow around them."""

import csv
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

import lookalikes as like
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskweave
from riskweave import InputError
from riskweave.tasks.ingest.bad_records import BadRecords
from riskweave.tasks.ingest.exports import documents
from riskweave.tasks.ingest.exports.chats import CHAT
from riskweave.tasks.ingest.exports.reader import export_format
from riskweave.tasks.ingest.forgotten import find_secrets, load_forgotten
from riskweave.tasks.ingest.schema import DataParams
from riskweave.tasks.ingest.spellings import table_of
from riskweave.tasks.ingest.tables import read_exports, read_protected, sum_exported_edges
from riskweave.tasks.ingest.ties import add_ties
from riskweave.tasks.ingest.traces import People

WHEN = datetime(2024, 1, 31, 14, 30, tzinfo=UTC)
FIRST = like.Post("1", "11", "thé & cake", WHEN)
SECOND = like.Post("2", "22", "yes", WHEN, FIRST)
POSTS = [FIRST, SECOND, *(like.Post(str(n), "33", f"more {n}", WHEN) for n in range(3, 7))]


class Read:
    """The tables of some export files, with the edges that their posts imply."""

    def __init__(self, paths, params):
        if secrets := find_secrets(pseudonymise=params.pseudonymise):
            found = read_protected({}, paths, [], params, "en", secrets)
        else:
            found = read_exports(paths, params)
        self.tables = {table_of(part): rows for part, rows in found.value.items()}
        self.notes = " ".join(found.notes)
        self.posts = self.tables["posts"].sort("created_at", "text")
        self.texts = self.posts["text"].to_list()

    @property
    def names(self):
        return dict(self.tables["users"].select("user_id", "username").rows())

    @property
    def edges(self):
        listed = self.tables.get("edges")
        listed = None if listed is None else sum_exported_edges(listed, None, None)
        edges = add_ties(listed, self.posts, self.tables.get("users")).value
        return sorted(edges.select("source", "target", "kind", "weight").rows())


@pytest.fixture
def read(tmp_path):
    def read(files, **params):
        for name, content in files.items():
            text = json.dumps(content, indent=1) if isinstance(content, dict) else content
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Read([tmp_path / name for name in files], DataParams(**params))

    return read


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def table(rows, **dialect):
    rows = list(rows)
    names = dict.fromkeys(name for row in rows for name in row)
    writer = csv.DictWriter(buffer := io.StringIO(), names, **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue()


def fourcat(id, author, body="tea", **more):
    when = f"{WHEN:%F %T}"
    return {"id": id, "thread_id": "t", "timestamp": when, "author": author, "body": body, **more}


def test_a_telegram_account_keeps_its_chats_apart(read):
    other = like.Post("1", "33", "coffee", WHEN)
    across = like.telegram_post(
        like.Post("3", "44", "no", WHEN, FIRST), reply_to_peer_id="channel7"
    )
    joined = {"id": 9, "type": "service", "date": "2024-01-31T14:30:00", "actor_id": "user55"}
    tea = like.telegram_chat([*map(like.telegram_post, (FIRST, SECOND)), joined])
    coffee = like.telegram_chat([*map(like.telegram_post, (other, SECOND)), across], id=8)
    account = {
        "about": "",
        "contacts": {"list": [{"first_name": "Some"}] * 50},
        "chats": {"list": [like.telegram_chat([], id=6), tea]},
        "left_chats": {"list": [coffee]},
    }
    found = read({"result.json": account})
    assert sorted(found.posts["post_id"]) == ["7/1", "7/2", "8/1", "8/2", "8/3"]
    assert found.edges == [
        ("user22", "user11", "reply", 1),
        ("user22", "user33", "reply", 1),
        ("user44", "user11", "reply", 1),
    ]
    assert found.names["user11"] == "Name 11" and "1 set aside: a system message" in found.notes
    assert read({"a.json": tea, "b.json": coffee, "c.json": tea}).posts.equals(found.posts)


def test_telegram_forwards_mentions_and_topics(read):
    def message(number, user, **more):
        return like.telegram_post(like.Post(number, user, f"t{number}", WHEN), **more)

    mention = [{"type": "mention_name", "text": "Ann", "user_id": 11}]
    rich = {"blocks": [{"text": {"type": "bold", "text": "a"}}, {"items": [{"text": "b"}]}]}
    messages = [
        {"id": 1, "type": "service", "date": "", "action": "topic_created"},
        message("2", "11", reply_to_message_id=1),
        message("3", "22", reply_to_message_id=2, text=mention),
        message("4", "33", forwarded_from="News", forwarded_from_id="channel9"),
        message("5", "44", forwarded_from="Name 11"),
        message("6", "44", forwarded_from=None),
        message("7", "11", forwarded_from="Name 11"),
        message("8", "55", text=mention),
        message("9", "55", text=None, rich_message=rich),
    ]
    found = read({"result.json": like.telegram_chat(messages)})
    assert found.posts.sort("post_id").select("text", "reply_to", "thread_id").rows() == [
        ("t2", None, "7/1"),
        ("Ann", "7/2", "7/1"),
        ("RT @channel9: t4", None, "7"),
        ("RT @Name_11: t5", None, "7"),
        ("RT @someone: t6", None, "7"),
        ("t7", None, "7"),
        ("Ann", None, "7"),
        ("a\nb", None, "7"),
    ]
    assert [edge[:3] for edge in found.edges] == [
        ("user22", "user11", "reply"),
        ("user33", "channel9", "repost"),
        ("user44", "user11", "repost"),
        ("user55", "user11", "mention"),
    ]
    hidden = read({"result.json": like.telegram_chat(messages)}, pseudonymise=True)
    assert len(hidden.edges) == 4 and "Name" not in "".join(hidden.texts)
    key = load_forgotten(find_secrets(pseudonymise=True))
    for tables in (found.tables, hidden.tables):
        forgotten = People.in_tables(tables.values(), key).identify("Name 11", key)
        assert forgotten.has("user11") and forgotten.scrub("@Name_11") == "@[forgotten]"


def test_discord_replies_mentions_forwards_and_notices(read):
    unseen = like.Post("99", "44", "", WHEN)
    forward = {"reference": {"messageId": "1"}, "forwardedMessage": {"content": "cake"}}
    messages = [
        like.discord_post(FIRST),
        like.discord_post(SECOND, mentions=[]),
        like.discord_post(like.Post("3", "33", "late", WHEN, unseen)),
        like.discord_post(
            like.Post("4", "33", "@Nick 11", WHEN), mentions=[like.discord_user("11")]
        ),
        like.discord_post(like.Post("5", "55", "", WHEN), **forward),
        like.discord_post(like.Post("6", "66", "Joined the server.", WHEN), type="GuildMemberJoin"),
        like.discord_post(like.Post("7", "66", "", WHEN), type="46"),
        like.discord_post(like.Post("8", "456226577798135808", "gone", WHEN)),
    ]
    found = read({"tea.json": like.discord_channel(messages)})
    assert found.texts == ["@Nick 11", "RT @11: cake", "late", "thé & cake", "yes"]
    assert found.edges == [
        ("22", "11", "reply", 1),
        ("33", "11", "mention", 1),
        ("33", "44", "reply", 1),
        ("55", "11", "repost", 1),
    ]
    assert set(found.posts["thread_id"]) == {"5"} and found.names["44"] == "n44"


def test_discords_csv_counts_a_repeated_message_but_not_a_repeated_export(read):
    posts = [
        FIRST,
        FIRST,
        SECOND._replace(text="@n11 yes"),
        SECOND._replace(text="Pinned a message."),
    ]
    rows = table(map(like.discord_row, posts))
    channel = "123456789012345678"
    found = read({f"Tea [{channel}].csv": rows, f"Tea [{channel}] (after 2024).csv": rows})
    assert found.posts.select("user_id", "text", "created_at", "thread_id").rows() == [
        ("22", "@n11 yes", WHEN, channel),
        *[("11", FIRST.text, WHEN, channel)] * 2,
    ]
    assert found.edges == [("22", "11", "mention", 1)]


def test_youtubes_three_tools_agree(read):
    page = like.youtube_page(like.youtube_comment(FIRST))
    page["items"].append({"snippet": {"topLevelComment": {}}})
    replies = {"kind": "youtube#commentListResponse", "items": [like.youtube_comment(SECOND)]}
    video = like.ytdlp_video(map(like.ytdlp_comment, (FIRST, SECOND)))
    rows = table(map(like.youtube_row, (FIRST, SECOND)), delimiter="\t")
    for files in (
        {"pages.jsonl": lines([page, replies])},
        {"playlist.json": {"_type": "playlist", "id": "PL", "entries": [None, video]}},
        {"videoinfo_video-00001_2024_01_31_comments.tab": rows},
    ):
        found = read(files)
        assert found.texts == [FIRST.text, "yes"] and found.posts["thread_id"][0] == "video-00001"
        assert found.names == {"UC11": "n11", "UC22": "n22"}
        assert found.edges == [("UC22", "UC11", "reply", 1)]


WHATSAPP_TIMES = [
    "{0:%d/%m/%Y, %H:%M} - ",
    "{0.month}/{0.day}/{0:%y}, {1}:{0:%M}\u202f{0:%p} - ",
    "{0:%d.%m.%y, %H:%M} - ",
    "{0.day}/{0.month}/{0:%Y} {1}:{0:%M} {2} - ",
    "{0:%d-%m-%Y %H.%M} - ",
    "{0:%Y/%m/%d} {3}{1}:{0:%M} - ",
    "[{0:%d/%m/%Y, %H:%M:%S}] ",
    "[{0.month}/{0.day}/{0:%y}, {1}:{0:%M:%S %p}] ",
    "[{0.day}.{0.month}.{0:%Y} klo {0.hour}.{0:%M.%S}] ",
    "[{0:%Y-%m-%d %H:%M:%S}] ",
    "{0:%d.%m.%y %H:%M:%S}: ",
]


@pytest.mark.parametrize("form", WHATSAPP_TIMES)
def test_whatsapp_times_of_every_locale(read, form):
    # Only the last date shows which of day and month is first.
    times = [datetime(2024, 2, 1, 0, 5, tzinfo=UTC) + timedelta(hours=h) for h in (0, 12, 21, 300)]
    chat = ""
    for time in times:
        half = ("p.\u00a0m.", "下午") if time.hour >= 12 else ("a.\u00a0m.", "上午")
        chat += form.format(time, time.hour % 12 or 12, *half) + "Ann Lee: a: b\r\n\r\n1/2/24 c\r\n"
    found = read({"chat.txt": "\ufeff" + chat})
    expected = [("Ann Lee", "a: b\n\n1/2/24 c", time) for time in times]
    assert found.posts.select("user_id", "text", "created_at").rows() == expected


def test_whatsapp_dates_that_read_two_ways_are_not_guessed(read):
    chat = {"chat.txt": "١/٢/٢٠٢٤، ٢:٣٠ م - Ann: tea"}
    with pytest.raises(InputError, match=r"data\.day_first"):
        read(chat)
    assert read(chat, day_first=True).posts["created_at"][0] == WHEN + timedelta(days=1)


ANDROID = """\
31/01/2024, 14:30 - Messages and calls are end-to-end encrypted. Tap to learn more.
31/01/2024, 14:30 - Ann Lee created group "Re: tea"
31/01/2024, 14:31 - Ann Lee: <Medien ausgeschlossen>
31/01/2024, 14:32 - Ann Lee: IMG-20240131-WA0001.jpg (file attached)
look
31/01/2024, 14:33 - \u202a+49 151 234\u202c: thé <This message was edited>
31/01/2024, 14:34 - Bo: This message was deleted
31/01/2024, 14:35 - Bo: @\u2068Ann Lee\u2069 <no way> @49151234
31/01/2024, 14:36 - Bo: location: https://maps.google.com/?q=52.52,13.405
31/01/2024, 14:37 - Bo left
"""
IOS = """\
[31/01/2024, 14:30:00] Re: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.
[31/01/2024, 14:30:00] Ann Lee: \u200eAnn Lee created this group
\u200e[31/01/2024, 14:31:00] Ann Lee: \u200eBild weggelassen
\u200e[31/01/2024, 14:32:00] Ann Lee: look \u200e<attached: 00000012-PHOTO-2024-01-31.jpg>
[31/01/2024, 14:33:00] \u202a+49\u00a0151\u00a0234\u202c: thé \u200e<This message was edited>
[31/01/2024, 14:34:00] ~\u202fBo: \u200eThis message was deleted.
[31/01/2024, 14:35:00] ~\u202fBo: @\u2068Ann Lee\u2069 <no way> @49151234
\u200e[31/01/2024, 14:36:00] ~\u202fBo: \u200eLocation: https://maps.google.com/?q=52.52,13.405
[31/01/2024, 14:37:00] ~\u202fBo: \u200e~\u202fBo left
"""


@pytest.mark.parametrize("chat", [ANDROID, IOS], ids=["Android", "iOS"])
def test_what_whatsapp_itself_wrote_is_nobodys_text(read, chat):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("_chat.txt", chat)
    found = read({"WhatsApp Chat - Tea.zip": packed.getvalue()})
    assert found.posts.select("user_id", "text").rows() == [
        ("Ann Lee", ""),
        ("Ann Lee", "look"),
        ("+49 151 234", "thé"),
        ("Bo", "@Ann_Lee <no way> @49151234"),
        ("Bo", ""),
    ]
    assert found.edges == [("Bo", "+49 151 234", "mention", 1), ("Bo", "Ann Lee", "mention", 1)]
    assert "4 set aside: a system message" in found.notes


def test_a_whatsapp_message_counts_once_in_each_chat_that_it_was_sent_to(read):
    spam = "31/01/2024, 15:00 - Bo: buy\n"
    other = ANDROID.replace("Re: tea", "coffee")
    found = read({"a.txt": ANDROID + spam, "a (1).txt": ANDROID + spam * 2, "b.txt": other + spam})
    assert found.posts.filter(text="buy")["thread_id"].unique_counts().sort().to_list() == [1, 2]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.txt", "[2024-01-31 14:30:00] INFO: started"),
        ("posts.csv", "author_id,author,date,content\n1,ann,2024-01-31,tea"),
        ("posts.jsonl", '{"id": 2, "author": "a", "body": "b", "created_utc": 1, "parent_id": 1}'),
        ("posts.json", '[{"user": "a", "text": "b", "comments": [{"id": 1, "text": "c"}]}]'),
    ],
)
def test_other_files_are_not_taken_for_exports(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert export_format(tmp_path / name) == ""


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        ("quote_author", "quote"),
        ("replied_author", "reply"),
        ("replied_to_user", "reply"),
        ("reply_to", "reply"),
    ],
)
def test_4cats_columns_of_ties(read, column, kind):
    found = read({"4cat.csv": table([fourcat("1", "ann", mentions="bo", **{column: "bo"})])})
    assert found.edges == [("ann", "bo", kind, 1)]


def test_4cats_telegram_replies_to_a_message_not_a_user(read):
    ann, bo, nobody = (letter * 48 for letter in "abc")
    plain = {"author_forwarded_from_id": nobody, "timestamp_forwarded_from": ""}
    forward = {"author_forwarded_from_id": ann, "timestamp_forwarded_from": "2024-01-01"}
    rows = [
        fourcat("t-1", ann, **plain),
        fourcat("t-2", bo, reply_to="1", **plain),
        fourcat("t-3", "d" * 48, **forward),
    ]
    found = read({"4cat.csv": table(rows)})
    assert found.edges == [(bo, ann, "reply", 1), ("d" * 48, ann, "repost", 1)]


def test_4cats_pseudonyms_are_not_tied_to_real_names(read):
    ann, bo = "a" * 48, "b" * 48
    rows = [
        fourcat("1", ann, mentions="bo", replied_author="bo"),
        fourcat("2", ann, retweeted_user="bo"),
        fourcat("3", bo, quote_author=ann),
    ]
    found = read({"4cat.csv": table(rows)})
    assert found.edges == [(bo, ann, "quote", 1)] and "RT @someone: tea" in found.texts
    assert "3 set aside: a tie from a pseudonym" in found.notes


def test_zeeschuimers_gab_and_truth_social(read):
    short = {"i": "1", "id": "1", "ca": WHEN.isoformat(), "c": "a <b", "m": [{"username": "bo"}]}
    long = {"id": "2", "created_at": WHEN.isoformat(), "content": "<p>c &amp; d</p>"}
    items = [
        ("gab.com", short | {"author_info": {"i": "5", "un": "ann", "ac": "ann"}}),
        ("gab.com", long | {"account": {"username": "bo"}, "in_reply_to_id": "1"}),
        ("truthsocial.com", like.mastodon_post(POSTS[2]) | {"content": "e <f> g"}),
    ]
    found = read({"z.ndjson": lines({"source_platform": at, "data": item} for at, item in items)})
    assert found.texts == ["a <b", "c & d", "e <f> g"]
    assert found.edges == [
        ("ann@gab.com", "bo@gab.com", "mention", 1),
        ("bo@gab.com", "ann@gab.com", "reply", 1),
    ]


def test_reddits_parents_as_numbers_and_nulls(read):
    def comment(id, parent):
        return {"id": id, "author": id, "body": id, "parent_id": parent, "link_id": "t3_zz"}

    first = {"id": "zz", "author": "zz", "title": "[deleted by user]", "selftext": "[removed]"}
    records = [first, comment("a1", None), comment("b", 36 * 10 + 1), comment("c", 36 * 36 - 1)]
    found = read({"dump.ndjson": lines(record | {"created_utc": 1706711400} for record in records)})
    assert found.texts == ["", "a1", "b", "c"]
    assert [edge[:2] for edge in found.edges] == [("a1", "zz"), ("b", "a1"), ("c", "zz")]


def indented(document):
    return json.dumps(document, indent=1, ensure_ascii=False)


WRITERS = {
    "result.json": lambda ps: indented(like.telegram_chat(map(like.telegram_post, ps))),
    "discord.json": lambda ps: indented(like.discord_channel(map(like.discord_post, ps))),
    "video.json": lambda ps: lines([like.ytdlp_video(map(like.ytdlp_comment, ps))]),
    "pages.jsonl": lambda ps: lines(like.youtube_page(like.youtube_comment(p)) for p in ps),
    "reddit.ndjson": lambda ps: lines(map(like.reddit_post, ps)),
    "zeeschuimer.ndjson": lambda ps: lines(map(like.x_web, ps)),
    "discord.csv": lambda ps: table(map(like.discord_row, ps), quoting=csv.QUOTE_ALL),
    "youtube.csv": lambda ps: table(map(like.youtube_row, ps)),
    "4cat.csv": lambda ps: table(fourcat(p.id, p.user, p.text, tags="") for p in ps),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_off_keeps_its_whole_records(read, name):
    text = WRITERS[name](POSTS)
    found = read({name: text[: text.rindex("ore 6")]})
    assert found.texts == sorted(post.text for post in POSTS[:-1])
    assert "1 set aside" in found.notes


@pytest.mark.parametrize("name", ["result.json", "discord.json", "pages.jsonl"])
def test_a_broken_record_is_set_aside(read, name):
    found = read({name: WRITERS[name](POSTS).replace("ore 4", r"\x1b")})
    assert found.texts == sorted(post.text for post in POSTS if post.id != "4")
    assert "1 set aside: not valid JSON" in found.notes


@pytest.mark.parametrize(
    ("key", "write", "fault"),
    [
        ("data", like.x_post, {"referenced_tweets": [{}]}),
        ("statuses", like.x_status, {"user": None}),
        ("posts", like.bluesky_post, {"author": None}),
        ("items", like.youtube_comment, {"snippet": None}),
    ],
)
def test_a_page_loses_only_its_faulty_entry(read, key, write, fault):
    entries = list(map(write, POSTS))
    entries[-1] |= fault
    found = read(
        {"page.json": {key: entries} | ({"search_metadata": {}} if key == "statuses" else {})}
    )
    assert len(found.texts) == 5 and "1 set aside: a record that lacks fields" in found.notes


@pytest.mark.parametrize("name", ["result.json", "discord.csv", "chat.txt"])
def test_the_encoding_is_the_one_named(read, name):
    text = WRITERS[name](POSTS) if name in WRITERS else "31/01/2024, 14:30 - Ann: thé & cake"
    for encoding in ("cp1252", "utf-16"):
        assert FIRST.text in read({name: text.encode(encoding)}, encoding=encoding).texts


values = st.recursive(
    st.none() | st.booleans() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner),
    max_leaves=6,
)


@given(st.lists(st.lists(values, max_size=3), max_size=3), st.integers(1, 9), st.booleans())
def test_messages_are_those_of_the_whole_document_wherever_a_read_ends(chats, chunk, indent):
    listed = [{"id": 1234.5 + n, "messages": [{"m": m} for m in c]} for n, c in enumerate(chats)]
    text = io.StringIO(json.dumps({"chats": {"list": listed}}, indent=indent or None))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "_CHUNK", chunk)
        found = list(documents.read_messages(text, "", BadRecords()))
    expected = [(str(chat["id"]), m["m"]) for chat in listed for m in chat["messages"]]
    assert [(message[CHAT].about["id"], message["m"]) for _, message in found] == expected


@pytest.mark.parametrize(
    "layout", ["12/31/23, 9:0{}\u202fPM - ", "\u200e[12/31/23, 9:0{}:10\u202fPM] "]
)
def test_a_whatsapp_chat_saved_in_a_windows_code_page_is_still_one(layout, tmp_path):
    names = ["Ann", "Bo", "Cy"] * 3
    starts = [layout.format(n).removeprefix("\u200e" * bool(n)) for n in range(9)]
    chat = "".join(
        f"{start}{name}: hello café\r\n" for start, name in zip(starts, names, strict=True)
    )
    (tmp_path / "chat.txt").write_bytes(chat.encode("cp1252", "replace"))
    found = riskweave.check(tmp_path, settings={"data.encoding": "cp1252"})
    assert found["users"] == 3 and "9 record(s) read as WhatsApp" in found["files"][0]
