BEGIN TRANSACTION;
CREATE TABLE edges (
    source text, target text, kind text, post text, primary key (source, target, kind, post));
CREATE TABLE facts (name text primary key, value text);
INSERT INTO "facts" VALUES('settings','{"platform": "bluesky", "keywords": ["tea"], "server": "SERVER", "secret": null, "posts_per_keyword": 1500, "followers": 1000, "connections": 1, "recent_posts": 20}');
INSERT INTO "facts" VALUES('round','1');
INSERT INTO "facts" VALUES('finished','false');
CREATE TABLE lists (
    kind text, subject text, round int, cursor text, count int, since text, newest text, done int,
    primary key (kind, subject));
INSERT INTO "lists" VALUES('search','tea',1,'99997581312000000-0',3,NULL,'2018-05-09T09:00:00.000Z',0);
CREATE TABLE people (id text primary key, key text, author int, row text);
INSERT INTO "people" VALUES('did:plc:3','did:plc:3',1,'{"user_id": "did:plc:3", "username": "n3.example", "followers": null, "following": null, "statuses": null}');
INSERT INTO "people" VALUES('did:plc:2','did:plc:2',1,'{"user_id": "did:plc:2", "username": "n2.example", "followers": null, "following": null, "statuses": null}');
CREATE TABLE posts (id text primary key, user text, row text);
INSERT INTO "posts" VALUES('at://did:plc:3/app.bsky.feed.post/99998525030400000','did:plc:3','{"user_id": "did:plc:3", "text": "tea time", "post_id": "at://did:plc:3/app.bsky.feed.post/99998525030400000", "created_at": "2018-05-09T09:00:00.000Z", "reply_to": null, "thread_id": "at://did:plc:3/app.bsky.feed.post/99998525030400000"}');
INSERT INTO "posts" VALUES('at://did:plc:2/app.bsky.feed.post/99997581312000000','did:plc:2','{"user_id": "did:plc:2", "text": "tea time", "post_id": "at://did:plc:2/app.bsky.feed.post/99997581312000000", "created_at": "2018-05-09T05:00:00.000Z", "reply_to": null, "thread_id": "at://did:plc:2/app.bsky.feed.post/99997581312000000"}');
CREATE INDEX posts_by_user on posts (user);
CREATE INDEX edges_by_target on edges (target);
COMMIT;
PRAGMA user_version = 1;
