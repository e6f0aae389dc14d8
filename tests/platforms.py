"""One invented network behind local servers that follow Bluesky's, Mastodon's and X's APIs.

The answers follow the AppView's source (bluesky-social/atproto), Mastodon's controllers and search
service, and X's OpenAPI description and its guides to errors, pagination, edits and pricing.
"""

import base64
import json
import re
import threading
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import lookalikes as like

TOKEN, PAGE = "s3cret-token", 3
CREDENTIALS = dict.fromkeys(
    ["BLUESKY_APP_PASSWORD", "MASTODON_ACCESS_TOKEN", "X_BEARER_TOKEN"], TOKEN
) | {"BLUESKY_HANDLE": "me.example"}
START = datetime(2018, 5, 9, tzinfo=UTC)  # the ids of that day's posts gain a digit


class Platform(ThreadingHTTPServer):
    """Authors 1 to 4 post the keyword. 4 and 13 have opted out, and 14 is deleted."""

    def __init__(self, name):
        super().__init__(("127.0.0.1", 0), HANDLERS[name])
        self.name, self.url = name, f"http://127.0.0.1:{self.server_port}"
        self.log, self.logins, self.on_request = [], 0, lambda: None
        self.served = 0  # the posts and accounts returned, which X charges for
        self.faults = []  # for the next lists: None, a status, "empty", "expired" or (status, body)
        self.intercept = lambda path: None  # may give (status, body) in place of any answer
        self.page_size, self.cursor_age, self.full_text = PAGE, 0, True
        self.domain = "social.example"  # of Mastodon's handles
        self.closed, self.gone, self.suspended = {"4", "13"}, {"14"}, set()
        self.unexpanded = set()  # the users that X leaves out of `includes`
        self.posts, self.reposts = [], {}
        self.fields = defaultdict(dict)  # what to add to a user's or a post's record, by id
        self.followers = {
            "1": ["10", "11", "12", "13", "14"],
            "2": ["10", "11", "13", "14", "1"],
            "3": [],
        }
        for user in ["1", "2", "3", "4", "10", "11", "12", "13"]:
            for text in ("morning", "tea time" if len(user) == 1 else "noon", "evening"):
                self.write(user, text)
            self.write(user, "night @n2")
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def write(self, user, text, after=timedelta(hours=1), repost_of=None, **fields):
        when = self.posts[0].time + after if self.posts else START
        post = like.Post(str(round(when.timestamp() * 1000) << 16), user, text, when)
        self.posts.insert(0, post)
        self.fields[post.id], self.reposts[post.id] = fields, repost_of
        return post

    def find(self, kind, subject):
        """A whole list, newest first."""
        if kind == "followers":
            return self.followers.get(subject, [])
        shown = (p for p in self.posts if p.user not in self.gone | self.suspended)
        return [p for p in shown if (subject in p.text if kind == "search" else p.user == subject)]


class Handler(BaseHTTPRequestHandler):
    LOOKUPS = r"/api/v2/instance|/accounts/\d+$|/2/users$|getProfiles"

    def log_message(self, *_):
        pass

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in ({"Content_Type": "application/json"} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def do_GET(self):
        self.world, url = self.server, urlsplit(self.path)
        world, is_list = self.world, not re.search(self.LOOKUPS, url.path)
        if is_list:
            world.log.append((time.time(), self.path))
            world.on_request()
        fault = world.intercept(unquote(self.path))
        fault = fault or (world.faults.pop(0) if world.faults and is_list else None)
        if fault == "expired" or not self.headers["Authorization"].endswith((TOKEN, ".c2ln")):
            return self.answer(*self.EXPIRED)
        if fault == 429:
            world.free_at = int(time.time()) + 1
            limits = {"remaining": 0, "reset": self.spell_reset(world.free_at)}
            headers = {f"{self.LIMIT_PREFIX}_{name}": value for name, value in limits.items()}
            return self.answer(429, {"error": "slow down"}, **headers)
        if fault not in (None, "empty"):
            return self.answer(*fault if isinstance(fault, tuple) else (fault, {"error": "oops"}))
        self.empty = fault == "empty"
        self.respond(unquote(url.path), dict(parse_qsl(url.query)))

    def spell_reset(self, seconds):
        return seconds

    def page(self, found, after, limit):
        """The entries below the id `after`, and the last one's id if more follow."""
        ids = [getattr(entry, "id", entry) for entry in found]
        start = ids.index(after) + 1 if after in ids else 0
        if self.empty:
            return [], after or "top"
        end = start + min(int(limit), self.world.page_size)
        self.world.served += len(found[start:end])
        return found[start:end], ids[end - 1] if end < len(found) else None

    def opaque_page(self, found, cursor, limit):
        """The same with a cursor that expires. Gives None if it has."""
        after, _, age = (cursor or "").partition("-")
        if int(age or 0) < self.world.cursor_age and cursor:
            return None
        page, last = self.page(found, after, limit)
        return page, last and f"{last}-{self.world.cursor_age}"


class Bluesky(Handler):
    EXPIRED, LIMIT_PREFIX = (400, {"error": "ExpiredToken"}), "ratelimit"

    def do_POST(self):
        if json.loads(self.rfile.read(int(self.headers["Content-Length"])))["password"] != TOKEN:
            return self.answer(401, {"error": "AuthenticationRequired"})
        self.server.logins += 1
        claims = json.dumps({"exp": int(time.time()) + 7200, "sub": "did:plc:me"})
        jwt = f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().strip('=')}.c2ln"
        self.answer(
            200, {"accessJwt": jwt, "refreshJwt": jwt, "did": "did:plc:me", "handle": "me.example"}
        )

    def user(self, user):
        labels = [bluesky_label("!no-unauthenticated")] * (user in self.world.closed)
        return like.bluesky_user(user, labels=labels) | self.world.fields[user]

    def view(self, post):
        return (
            like.bluesky_post(post) | {"author": self.user(post.user)} | self.world.fields[post.id]
        )

    def feed_entry(self, post):
        if not (original := self.world.reposts[post.id]):
            return {"post": self.view(post)}
        reason = {"$type": "app.bsky.feed.defs#reasonRepost", "by": self.user(post.user)}
        when = self.view(post)["indexedAt"]
        return {"post": self.view(original), "reason": reason | {"indexedAt": when}}

    def refuse(self, message):
        self.answer(400, {"error": "InvalidRequest", "message": message})

    def respond(self, path, query):
        method, world = path.rpartition(".")[2], self.world
        actor = query.get("actor") or query.get("actors") or ""
        subject = query.get("q") or actor.removeprefix("did:plc:")
        missing = subject in world.gone | world.suspended
        if method == "getProfiles":
            world.served += not missing
            return self.answer(200, {"profiles": [] if missing else [self.user(subject)]})
        kind = {"searchPosts": "search", "getFollowers": "followers", "getAuthorFeed": "posts"}[
            method
        ]
        assert 1 <= int(query["limit"]) <= 100
        if missing:
            return self.refuse(
                "Profile not found" if kind == "posts" else f"Actor not found: {actor}"
            )
        found = world.find(kind, subject)
        if since := query.get("since"):
            found = [post for post in found if post.time >= datetime.fromisoformat(since)]
        if not (paged := self.opaque_page(found, query.get("cursor"), query["limit"])):
            return self.refuse("Invalid cursor format")
        page, cursor = paged
        if kind == "followers":
            body = {"subject": self.user(subject), "followers": list(map(self.user, page))}
        elif kind == "search":
            body = {"posts": list(map(self.view, page))}
        else:
            body = {"feed": list(map(self.feed_entry, page))}
        self.answer(200, body | ({"cursor": cursor} if cursor else {}))


def bluesky_label(value, **more):
    return {
        "src": "did:plc:x",
        "uri": "at://x",
        "val": value,
        "cts": "2024-01-01T00:00:00Z",
        **more,
    }


class Mastodon(Handler):
    EXPIRED, LIMIT_PREFIX = (401, {"error": f"{TOKEN} is invalid"}), "x_ratelimit"

    def spell_reset(self, seconds):
        return datetime.fromtimestamp(seconds, UTC).isoformat()

    def user(self, user):
        found = like.mastodon_user(user, discoverable=True, indexable=user not in self.world.closed)
        return (
            found
            | ({"suspended": True} if user in self.world.suspended else {})
            | self.world.fields[user]
        )

    def status(self, post):
        original = self.world.reposts[post.id]
        found = {"account": self.user(post.user), "reblog": original and self.status(original)}
        return like.mastodon_post(post) | found | self.world.fields[post.id]

    def respond(self, path, query):
        world = self.world
        if path.startswith("/api/v2/instance"):
            return self.answer(200, {"domain": world.domain, "version": "4.4.0"})
        if path == "/api/v2/search":
            return self.answer(
                200, {"accounts": [], "statuses": self.search(query), "hashtags": []}
            )
        if tag := re.fullmatch(r"/api/v1/timelines/tag/(.+)", path):
            subject, kind = f"#{tag[1]}", "search"
        else:
            subject, kind = re.fullmatch(r"/api/v1/accounts/(\d+)/?(\w*)", path).groups()
        if subject in world.gone:
            return self.answer(404, {"error": "Record not found"})
        if not kind:
            world.served += 1
            return self.answer(200, self.user(subject))
        found = [] if subject in world.suspended else world.find(kind, subject)
        if since := query.get("since_id"):
            found = [post for post in found if int(post.id) > int(since)]
        page, cursor = self.page(found, query.get("max_id"), query["limit"])
        link = {"Link": f'<{world.url}{path}?max_id={cursor}>; rel="next"'} if cursor else {}
        self.answer(200, list(map(self.user if kind == "followers" else self.status, page)), **link)

    def search(self, query):
        """`max_id` becomes `before:` a whole second. Without Elasticsearch nothing is found."""
        assert query["type"] == "statuses"
        self.empty = False  # a search has no link, so only its last page is empty
        found = self.world.find("search", query["q"]) if self.world.full_text else []
        before = (int(query.get("max_id", 10**20)) >> 16) // 1000
        found = [post for post in found if post.time.timestamp() < before]
        page, _ = self.page(found[int(query.get("offset", 0)) :], None, query["limit"])
        return list(map(self.status, page))


class X(Handler):
    EXPIRED, LIMIT_PREFIX = (401, {"title": "Unauthorized", "detail": TOKEN}), "x_rate_limit"
    EXPANSIONS = frozenset(["author_id", "in_reply_to_user_id", "referenced_posts"])

    def user(self, user):
        return like.x_user(user, protected=user in self.world.closed) | self.world.fields[user]

    def post(self, post):
        found = like.x_post(post, "post")
        if original := self.world.reposts[post.id]:
            found["referenced_posts"] = [{"type": "retweeted", "id": original.id}]
        return found | self.world.fields[post.id]

    def problem(self, user):
        if user in self.world.gone | self.world.suspended:
            return x_problem("resource-not-found", resource_type="user", resource_id=user)
        return None

    def refuse(self, parameter):
        errors = [{"parameters": {parameter: []}, "message": f"The `{parameter}` is not valid"}]
        self.answer(400, x_problem("invalid-request", errors=errors))

    def respond(self, path, query):
        world = self.world
        if path == "/2/users":
            ids = query["ids"].split(",")
            users = [self.user(user) for user in ids if not self.problem(user)]
            world.served += len(users)
            body = {"data": users, "errors": list(filter(None, map(self.problem, ids)))}
            return self.answer(200, {name: part for name, part in body.items() if part})
        named = re.fullmatch(r"/2/users/(\d+)/(followers|tweets)", path)
        subject, kind = named.groups() if named else (query["query"].strip('"'), "search")
        assert int(query["max_results"]) >= {"search": 10, "tweets": 5, "followers": 1}[kind]
        assert set(query.get("expansions", "author_id").split(",")) <= self.EXPANSIONS
        if problem := self.problem(subject):
            return self.answer(200, {"errors": [problem]})
        if named and subject in world.closed:
            problem = x_problem("not-authorized-for-resource", resource_type="user", value=subject)
            return self.answer(200, {"errors": [problem]})
        found = world.find(kind, subject)
        if kind != "followers":
            since, until = int(query.get("since_id", 0)), int(query.get("until_id", 10**20))
            week_ago = (world.posts[0].time - timedelta(7)).timestamp()
            if kind == "search" and 0 < (since >> 16) / 1000 < week_ago:
                return self.refuse("since_id")
            found = [post for post in found if since < int(post.id) < until]
        paged = self.opaque_page(found, query.get("pagination_token"), query["max_results"])
        if not paged:
            return self.refuse("pagination_token")
        page, token = paged
        body = {"meta": {"result_count": len(page)} | ({"next_token": token} if token else {})}
        if page:
            body |= (
                {"data": list(map(self.user, page))} if kind == "followers" else self.expand(page)
            )
        self.answer(200, body)

    def expand(self, page):
        """Reposted posts are included, but not their authors."""
        authors = {post.user for post in page} - self.world.unexpanded
        originals = filter(None, (self.world.reposts[post.id] for post in page))
        includes = {
            "users": list(map(self.user, authors)),
            "posts": list(map(self.post, originals)),
        }
        self.world.served += sum(map(len, includes.values()))
        return {"data": list(map(self.post, page)), "includes": includes}


def x_problem(kind, **more):
    return {"title": kind, "detail": kind, "type": f"https://api.x.com/2/problems/{kind}", **more}


HANDLERS = {"bluesky": Bluesky, "mastodon": Mastodon, "x": X}
