"""Who and what a crawl leaves out, and removes when it learns more."""

from crawling import crawl, only, texts, users
from platforms import bluesky_label


def test_known_accounts_that_close_are_removed_although_they_post_nothing(world, tmp_path):
    crawl(world, data := tmp_path / "data")
    world.closed |= {"3"}
    world.suspended |= {"10"}
    crawl(world, data)
    assert users(data) == {"1", "2", "11"}


@only("bluesky")
def test_hiding_labels_count_on_posts_and_on_accounts(world, tmp_path):
    hide, own = [bluesky_label("!hide")], [bluesky_label("!no-unauthenticated")]
    world.write("1", "hidden tea", labels=hide)
    world.write("1", "shy tea", labels=own)
    world.write("1", "cleared tea", labels=[bluesky_label("!hide", neg=True)])
    later = world.write("1", "tea to be hidden")
    world.write("2", "", repost_of=world.write("20", "hidden original", labels=hide))
    world.followers["3"] = world.followers["1"] = world.followers["2"] = ["10", "30", "11"]
    world.fields["10"] = {"labels": hide}
    crawl(world, data := tmp_path / "data")
    assert users(data) == {"1", "2", "3", "11", "30"}

    world.fields[later.id] = {"labels": hide}
    world.fields["30"] = {"labels": own}  # has no posts at all
    crawl(world, data)
    assert users(data) == {"1", "2", "3", "11"}
    assert {t for t in texts(data) if "tea" in t or "hidden" in t} == {"tea time", "cleared tea"}


@only("mastodon")
def test_an_account_that_never_chose_to_be_discoverable_is_left_out(world, tmp_path):
    world.fields["10"] = world.fields["3"] = {"discoverable": None}
    crawl(world, tmp_path / "data")
    assert users(tmp_path / "data") == {"1", "2", "11"}


def test_a_repost_names_its_author_unless_they_are_closed(world, tmp_path):
    for author, text in (("20", "open words"), ("13", "closed words")):
        world.write("1", "RT", repost_of=world.write(author, text))
    crawl(world, tmp_path / "data")
    reposts = [t.replace(".example", "") for t in texts(tmp_path / "data") if t.startswith("RT")]
    assert reposts == ["RT @n20: open words"]
