"""Invented posts in each platform's own shape. A post is (id, user, text, time, answered post)."""

import html
from collections import namedtuple

Post = namedtuple("Post", "id user text time parent", defaults=[None])


def x_user(user, **more):
    return {
        "id": user,
        "name": "Some One",
        "username": f"n{user}",
        "public_metrics": {"followers_count": 7},
        **more,
    }


def x_post(post, noun="tweet"):
    text = html.escape(post.text, quote=False)
    found = {
        "id": post.id,
        "author_id": post.user,
        "text": text[:10] + "…",
        f"note_{noun}": {"text": text},
    }
    found |= {
        "created_at": f"{post.time:%Y-%m-%dT%H:%M:%S}.000Z",
        f"edit_history_{noun}_ids": [post.id],
    }
    if post.parent:
        found |= {
            "in_reply_to_user_id": post.parent.user,
            f"referenced_{noun}s": [{"type": "replied_to", "id": post.parent.id}],
        }
    return found


def x_status(post):
    text, parent = html.escape(post.text, quote=False), post.parent or Post(None, None, None, None)
    return {
        "created_at": f"{post.time:%a %b %d %H:%M:%S} +0000 {post.time:%Y}",
        "id": float(post.id),
        "id_str": post.id,
        "text": text[:10] + "…",
        "truncated": True,
        "extended_tweet": {"full_text": text},
        "user": {"id_str": post.user, "screen_name": f"n{post.user}", "followers_count": 7},
        "in_reply_to_status_id_str": parent.id,
        "in_reply_to_user_id_str": parent.user,
    }


def x_web(post):
    status = x_status(post)
    user = {
        "rest_id": post.user,
        "core": {"screen_name": status.pop("user")["screen_name"]},
        "legacy": {},
    }
    note = {
        "note_tweet_results": {
            "result": status.pop("extended_tweet") | {"text": html.escape(post.text, quote=False)}
        }
    }
    data = {
        "rest_id": post.id,
        "legacy": status,
        "core": {"user_results": {"result": user}},
        "note_tweet": note,
    }
    return {"item_id": post.id, "source_platform": "twitter.com", "data": data}


def mastodon_user(user, **more):
    return {
        "id": user,
        "acct": f"n{user}",
        "url": f"https://social.example/@n{user}",
        "followers_count": 7,
        **more,
    }


def mastodon_post(post, **account):
    content = "".join(f"<p><span>{html.escape(line)}</span></p>" for line in post.text.split("\n"))
    found = {
        "id": post.id,
        "created_at": f"{post.time.isoformat()}",
        "content": content,
        "visibility": "public",
    }
    found["account"] = mastodon_user(post.user, **account)
    if post.parent:
        found |= {"in_reply_to_id": post.parent.id, "in_reply_to_account_id": post.parent.user}
        found["mentions"] = [mastodon_user(post.parent.user)]
    return found


def bluesky_user(user, **more):
    return {"did": f"did:plc:{user}", "handle": f"n{user}.example", **more}


def bluesky_post(post, **author):
    def uri(of):
        return f"at://did:plc:{of.user}/app.bsky.feed.post/{of.id}"

    when = f"{post.time:%Y-%m-%dT%H:%M:%S}.000Z"
    record = {"$type": "app.bsky.feed.post", "text": post.text, "createdAt": when}
    if post.parent:
        record["reply"] = {end: {"uri": uri(post.parent), "cid": "c"} for end in ("root", "parent")}
    return {
        "uri": uri(post),
        "cid": "c",
        "author": bluesky_user(post.user, **author),
        "record": record,
        "indexedAt": when,
    }


def reddit_post(post):
    found = {
        "id": post.id,
        "author": post.user,
        "subreddit": "tea",
        "created_utc": int(post.time.timestamp()),
    }
    text = html.escape(post.text, quote=False)
    if post.parent:
        return found | {
            "body": text,
            "parent_id": f"t3_{post.parent.id}",
            "link_id": f"t3_{post.parent.id}",
        }
    return found | {"title": text, "selftext": "[removed]"}


def convokit_post(post):
    found = {
        "id": post.id,
        "speaker": post.user,
        "text": post.text,
        "timestamp": post.time.timestamp(),
        "meta": {},
    }
    return found | {
        "conversation_id": (post.parent or post).id,
        "reply-to": post.parent and post.parent.id,
    }


def telegram_post(post, **more):
    found = {
        "id": int(post.id),
        "type": "message",
        "date": "1999-01-01T00:00:00",  # in the exporter's time zone
        "date_unixtime": str(int(post.time.timestamp())),
        "from": f"Name {post.user}",
        "from_id": f"user{post.user}",
        "text": [post.text[:1], {"type": "bold", "text": post.text[1:]}],
    }
    return found | ({"reply_to_message_id": int(post.parent.id)} if post.parent else {}) | more


def telegram_chat(messages, id=7):
    return {"name": "Tea", "type": "public_supergroup", "id": id, "messages": list(messages)}


def discord_user(user):
    return {"id": user, "name": f"n{user}", "discriminator": "0000", "nickname": f"Nick {user}"}


def discord_post(post, **more):
    found = {
        "id": post.id,
        "type": "Reply" if post.parent else "Default",
        "timestamp": post.time.isoformat(),
        "content": post.text,
        "author": discord_user(post.user),
        "embeds": [],
        "mentions": [discord_user(post.parent.user)] if post.parent else [],
    }
    return found | ({"reference": {"messageId": post.parent.id}} if post.parent else {}) | more


def discord_channel(messages):
    return {"guild": {"id": "1"}, "channel": {"id": "5"}, "messages": list(messages), "count": 1}


def discord_row(post):
    return {
        "AuthorID": post.user,
        "Author": f"n{post.user}#0042",
        "Date": f"{post.time:%Y-%m-%dT%H:%M:%S}.0000000+00:00",
        "Content": post.text,
        "Attachments": "",
        "Reactions": "",
    }


def youtube_comment(post):
    snippet = {
        "textDisplay": html.escape(post.text).replace("\n", "<br>"),
        "authorDisplayName": f"@n{post.user}",
        "authorChannelId": {"value": f"UC{post.user}"},
        "publishedAt": f"{post.time:%Y-%m-%dT%H:%M:%S}Z",
    }
    parent = {"parentId": post.parent.id} if post.parent else {}
    return {"kind": "youtube#comment", "id": post.id, "snippet": snippet | parent}


def youtube_page(top, *replies):
    thread = {
        "id": top["id"],
        "snippet": {"videoId": "video-00001", "topLevelComment": top},
        "replies": {"comments": list(replies)},
    }
    return {"kind": "youtube#commentThreadListResponse", "items": [thread]}


def ytdlp_comment(post):
    return {
        "id": post.id,
        "parent": post.parent.id if post.parent else "root",
        "text": post.text,
        "author_id": f"UC{post.user}",
        "author": f"@n{post.user}",
        "timestamp": int(post.time.timestamp()),
    }


def ytdlp_video(comments):
    return {
        "id": "video-00001",
        "formats": [{}],
        "comments": list(comments),
        "extractor": "youtube",
    }


def youtube_row(post):
    return {
        "id": post.id,
        "publishedAt": f"{post.time:%F %T}",
        "authorName": f"@n{post.user}",
        "text": post.text,
        "authorChannelId": f"UC{post.user}",
        "isReply": int(bool(post.parent)),
        "isReplyTo": post.parent.id if post.parent else "",
    }
