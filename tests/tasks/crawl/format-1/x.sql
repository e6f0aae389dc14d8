BEGIN TRANSACTION;
CREATE TABLE edges (
    source text, target text, kind text, post text, primary key (source, target, kind, post));
CREATE TABLE facts (name text primary key, value text);
INSERT INTO "facts" VALUES('settings','{"platform": "x", "keywords": ["tea"], "server": "SERVER", "secret": null, "posts_per_keyword": 1500, "followers": 1000, "connections": 1, "recent_posts": 20}');
INSERT INTO "facts" VALUES('round','1');
INSERT INTO "facts" VALUES('finished','false');
CREATE TABLE lists (
    kind text, subject text, round int, cursor text, count int, since text, newest text, done int,
    primary key (kind, subject));
INSERT INTO "lists" VALUES('search','tea',1,'99997581312000000-0',3,NULL,'99998525030400000',0);
CREATE TABLE people (id text primary key, key text, author int, row text);
INSERT INTO "people" VALUES('3','3',1,'{"user_id": "3", "username": "n3", "followers": 7, "following": null, "statuses": null, "listed": null, "verified": null, "location": null}');
INSERT INTO "people" VALUES('2','2',1,'{"user_id": "2", "username": "n2", "followers": 7, "following": null, "statuses": null, "listed": null, "verified": null, "location": null}');
CREATE TABLE posts (id text primary key, user text, row text);
INSERT INTO "posts" VALUES('99998525030400000','3','{"user_id": "3", "text": "tea time", "post_id": "99998525030400000", "created_at": "2018-05-09T09:00:00.000Z", "reply_to": null, "thread_id": null}');
INSERT INTO "posts" VALUES('99997581312000000','2','{"user_id": "2", "text": "tea time", "post_id": "99997581312000000", "created_at": "2018-05-09T05:00:00.000Z", "reply_to": null, "thread_id": null}');
CREATE INDEX posts_by_user on posts (user);
CREATE INDEX edges_by_target on edges (target);
COMMIT;
PRAGMA user_version = 1;
