"""The review app on a small dataset, in the test's own process."""

import threading
from contextlib import closing, contextmanager

import httpx
import polars as pl
import uvicorn
from processes import eventually

from riskweave.app.review.access import Access
from riskweave.app.review.results import Results
from riskweave.app.review.server import build_app
from riskweave.app.review.workspace import Workspace
from riskweave.tasks.ingest.synthetic import generate_network

SETTINGS = {"influence.simulations": 100, "influence.k": 3, "views": ["starter", "posts"]}
MARKUP = "</script><img src=x onerror='window.ran=1'>"
LONG = "We talked about the garden for a while. " * 60 + "You useless idiot."
OWN_POSTS = [
    ("u1", "a", "What shall we plant this spring?", None),
    ("u10", "b", f"Ask u1, he is a stupid idiot {MARKUP}", "a"),
    ("u100", "c", LONG, "b"),
    ("zed", "d", "Quartz lanterns glimmer beyond the orchard gate tonight", None),
    ("zoe", "e", "The quartz lanterns glimmer near our orchard gate", None),
]


def write_dataset(folder):
    folder.mkdir(parents=True)
    own = pl.DataFrame(OWN_POSTS, ["user_id", "post_id", "text", "reply_to"], orient="row")
    tables = generate_network(120, seed=1, posts_per_user=3)
    posts = pl.concat([tables["posts"].drop("lat", "lon"), own], how="diagonal")
    posts.write_parquet(folder / "posts.parquet")
    tables["edges"].write_parquet(folder / "edges.parquet")
    (folder / "users.csv").write_text("user_id,username\nu10,Marigold\n")
    return folder


class Client(httpx.Client):
    def read(self, path, who="ada", **params):
        response = self.get(f"api/{path}", params=params, headers={"X-Reviewer": who})
        return response.raise_for_status().json()

    def listed(self, path="accounts", **params):
        key = "user_id" if path == "accounts" else "post_id"
        return [row[key] for row in self.read(path, limit=1000, **params)["rows"]]

    def judge(self, users, label="", who="ada", **more):
        subjects = [[user, ""] if isinstance(user, str) else user for user in users]
        click = {"subjects": subjects, "label": label, **more}
        response = self.post("api/verdicts", json=click, headers={"X-Reviewer": who})
        return response.raise_for_status().json()


@contextmanager
def serving(dataset, out, settings=SETTINGS, public_url=None):
    results = Results(dataset, out, [settings], {"direct": True})
    if not results.are_current():
        results.make(None)
    access = Access(dataset, "127.0.0.1", public_url)
    with closing(Workspace(results)) as workspace:
        server = uvicorn.Server(
            uvicorn.Config(build_app(workspace, access), port=0, log_level="error")
        )
        (thread := threading.Thread(target=server.run)).start()
        try:
            port = eventually(
                lambda: server.started and server.servers[0].sockets[0].getsockname()[1]
            )
            with Client(
                base_url=f"http://127.0.0.1:{port}/{access.secret}/", timeout=60, trust_env=False
            ) as client:
                client.workspace = workspace
                yield client
        finally:
            server.should_exit = True
            thread.join()
