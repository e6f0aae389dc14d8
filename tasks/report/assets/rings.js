// The rings, each with the posts that its members shared, side by side.
const KINDS = { repost: "reposts", object: "objects", link: "links", hashtags: "hashtags", text: "the same text", similar: "nearly the same text", reply: "replies" };
const stamp = (ms) => (ms == null ? "" : new Date(ms).toISOString());
const kindTags = (kinds) => (kinds ?? []).map((kind) => tag(KINDS[kind]));

function timeline(times, first, last, label) {
  return make("div", { className: "timeline", role: "img", ariaLabel: label }, times.map((time) => {
    const tick = make("span", { title: stamp(time).slice(0, 19).replace("T", " ") });
    tick.style.left = `${last > first ? (100 * (time - first)) / (last - first) : 50}%`;
    return tick;
  }));
}

function occasionOf({ kinds, count, posts }) {
  const start = posts[0].time;
  return [
    make("h3", {}, when(stamp(start)), ` · ${counted(count, "share")}`), kindTags(kinds),
    make("div", { className: "side-by-side", tabIndex: 0 }, posts.map((post) => make("article", {},
      make("p", { className: "about quiet" }, `+${whole((post.time - start) / 1000)} s`, accountLink(post.user_id, post.name)), quote(post.text),
      post.links && make("p", { className: "quiet" }, make("code", {}, post.links))))),
    count > posts.length && quiet(`And ${whole(count - posts.length)} more.`),
  ];
}

function ringVerdicts(ring) {
  const fields = verdictFields(), result = make("p", { role: "status" });
  const changed = () => (queue.reload(), source.ranked().catch(() => {}));
  const tally = (show) => source.accounts({ ring: ring.ring, show, limit: 1 }).then(({ total }) => total);
  attempt(async () => {
    const [risky, safe] = await Promise.all(["risky", "safe"].map(tally));
    if (risky + safe && !result.firstChild) fill(result, `So far ${whole(risky)} are judged risky and ${whole(safe)} safe.`);
  });
  const judge = (label) => attempt(async () => {
    const given = await source.judge({ action: "verdict", ring: String(ring.ring), label, ...fields.read() });
    const undo = () => attempt(async () => (await source.judge({ action: "undo", batch: given.batch }), changed(), fill(result, "Undone.")));
    fill(result, `Marked ${whole(given.changed.length)} as ${label}. `, given.kept > 0 && `${whole(given.kept)} kept an earlier verdict or label. `,
      given.changed.length > 0 && make("button", { onclick: undo }, "Undo"));
    changed();
  });
  return [make("div", { className: "verdict" }, ["risky", "safe"].map((label) =>
    make("button", { className: label, onclick: (event) => event.detail < 2 && judge(label) }, `Mark all ${whole(ring.size - ring.once)} ${label}`)), fields.element), result];
}

function ringPanel(ring) {
  return [
    make("span", { className: "steps" }, make("button", { onclick: () => go("rings", {}) }, "Close")),
    make("h2", { tabIndex: -1 }, `Ring ${ring.ring}`),
    make("p", { className: "facts" }, `${counted(ring.size, "account")} · ${counted(ring.occasions ?? 0, "occasion")} · strength ${fixed(ring.strength, 1)} `, kindTags(ring.kinds)),
    DATA.live && ringVerdicts(ring),
    ring.once > 0 && quiet(`${counted(ring.once, "account")} posted a text of this ring only once, perhaps to warn of it. A verdict on the ring leaves them out.`),
    make("p", {}, ring.members.map((member) => [accountLink(member.user_id, member.name), member.once && [" ", tag("only once")], " · "]), anchor("Show them in the queue", "queue", { ring: ring.ring, show: "all" })),
    ring.shared && [
      timeline(ring.ticks, ring.first, ring.last, counted(ring.ticks.length, "occasion")),
      make("div", { className: "ends quiet" }, when(stamp(ring.first)), when(stamp(ring.last))),
      [...ring.shared].sort((a, b) => a.posts[0].time - b.posts[0].time).map(occasionOf),
      ring.occasions > ring.shared.length && quiet(`These are the ${ring.shared.length} largest occasions. ring_posts.parquet has them all, with whole texts.`),
    ],
  ];
}

VIEWS.rings = ({ ring }) => {
  const { count, rows } = DATA.rings, open = rows.find((row) => String(row.ring) === ring);
  if (!byId("ring-table").firstChild) {
    fill(byId("ring-table"), table(rows, {
      Ring: (row) => anchor(`Ring ${row.ring}`, "rings", { ring: row.ring }), Accounts: (row) => whole(row.size), Share: (row) => kindTags(row.kinds),
      Occasions: (row) => whole(row.occasions), Strength: (row) => fixed(row.strength, 1),
      Span: (row) => [...new Set([row.first, row.last].map((time) => stamp(time).slice(0, 10)))].map((day) => make("div", { className: "figure" }, day)),
    }, { Accounts: (row) => row.size, Occasions: (row) => row.occasions, Strength: (row) => row.strength }),
    count > rows.length && quiet(`The first ${whole(rows.length)} of ${whole(count)}. ring_summary.parquet has them all.`));
  }
  const unlisted = make("p", {}, "This ring is not among those shown. ", anchor("See its members", "queue", { ring, show: "all" }));
  fill(byId("ring"), open ? ringPanel(open) : ring ? unlisted : make("p", {}, "Choose a ring to see what its members shared.")).classList.toggle("open", Boolean(ring));
  byId("ring").querySelector("h2")?.focus({ preventScroll: true });
};
