// Whole posts: in an account's history, in their threads, and in a queue of their own.
const postLink = (text, post) => anchor(text, "posts", { account: post.user_id, post: post.post_id, show: "all" });
const alikeLink = (post) => anchor("More like this", "posts", { like: post.post_id, by: post.user_id });
const harmTags = (post) => HARMS.filter((harm) => post[harm] >= 0.4).map((harm) => tag(`${harm} ${fixed(post[harm])}`, "warn"));

function postCard(post, words = [], { author = false, own = false } = {}) {
  const card = make("article", { className: own ? "post own" : "post" }), thread = make("div", { className: "thread" });
  const judge = (label) => attempt(async () => {
    const { changed } = await source.judge({ action: label ? "verdict" : "undo", subjects: [subjectOf(post)], label });
    const next = postCard({ ...post, ...changed[0], undoable: Boolean(label || changed[0]?.verdict) }, words, { author, own });
    card.replaceWith(next), next.querySelector(`button.${label || "risky"}`).focus(), say(label ? `Post marked ${label}.` : "Undone.");
    source.ranked().catch(() => {});
  });
  const toggleThread = ({ currentTarget: button }) => attempt(async () => {
    const open = button.ariaExpanded !== "true";
    fill(thread, open && threadOf(await ask("post", { user: post.user_id, post: post.post_id, hold: "false" })));
    button.ariaExpanded = String(open);
  });
  return fill(card,
    make("p", { className: "about quiet" }, author && accountLink(post.user_id, post.name), when(post.time),
      post.risk != null && make("span", { title: HARMS.map((harm) => `${harm} ${fixed(post[harm])}`).join(", ") }, `risk ${chance(post.risk)}`), harmTags(post)),
    quote(post.text, [...words, ...post.words], post.risk),
    !own && make("p", { className: "actions" },
      ["risky", "safe"].map((label) => make("button", { className: label, ariaPressed: String(post.verdict === label), onclick: () => judge(label) }, `${label === "risky" ? "Risky" : "Safe"} post`)),
      post.undoable && make("button", { onclick: () => judge("") }, "Undo"),
      post.disputed && tag("disputed", "warn"),
      !author && Object.assign(link("Thread", toggleThread), { ariaExpanded: "false" }), alikeLink(post), postLink("Open", post)),
    thread);
}

function threadOf(post) {
  if (post.thread.length < 2) return quiet("The data has no other post of this thread.");
  return post.thread.map((other) => postCard(other, [], { author: true, own: keyOf(other) === keyOf(post) }));
}

function historyOf(account, show) {
  let shown = account.history.length;
  const more = make("button", {
    hidden: shown >= account.post_count,
    onclick: () => attempt(async () => {
      more.disabled = true;
      const older = await ask("history", { user: account.user_id, start: shown }).finally(() => (more.disabled = false));
      more.before(...older.map(show));
      more.hidden = (shown += older.length) >= account.post_count;
    }),
  }, "Older posts");
  return part(account.post_count > 1 ? `All ${whole(account.post_count)} posts, the newest first` : "Their post", account.history.map(show), more);
}

const decisionText = ({ action, label, undone }) => make(undone ? "s" : "span", { className: label },
  { ask: "asked for a second opinion", settle: `settled as ${label}` }[action] ?? label, undone && make("span", { className: "unseen" }, " (undone)"));
const reviewerName = (entry) => make("bdi", {}, entry.reviewer || "a verdicts file");

const decisionsOf = ({ decisions }) => decisions.length > 0 && part("Decisions", table(decisions, {
  When: (entry) => when(entry.time), Who: reviewerName, Verdict: decisionText,
  "Category and note": (entry) => [entry.category && tag(entry.category), " ", make("bdi", {}, entry.note)],
}));

function postPanel(post, controls) {
  const title = make("h2", { tabIndex: -1 }, "A post by ", accountLink(post.user_id, post.name));
  if (post.missing) return [title, make("p", { className: "notice" }, post.missing)];
  return [
    title, controls, postCard(post, [], { own: true }),
    make("p", { className: "facts" }, post.risk != null && quiet(HARMS.map((harm) => `${harm} ${fixed(post[harm])}`).join(" · ")), alikeLink(post)),
    part("Its thread", threadOf(post)), decisionsOf(post),
  ];
}

const postQueue = workList({
  view: "posts", prefix: "post-", things: "posts", thing: "post", shows: source.postShows,
  orders: { learned: ["Best first"], ...(DATA.live.scored_posts && { risk: ["Risk"] }), ...(DATA.live.dated && { time: ["Time"] }) },
  fetch: (params) => ask("posts", params),
  fetchOne: (row) => ask("post", { user: row.user_id, post: row.post_id }).catch(orMissing(row)),
  opened: ({ account, post }) => account && post && { user_id: account, post_id: post },
  opening: (row) => ({ account: row.user_id, post: row.post_id }),
  panel: postPanel,
  narrowed: ({ like, by }) => like && ["The posts most like ", postLink("this one", { user_id: by, post_id: like }), ", the most similar first."],
  columns: [
    { name: "Post", cell: (post, address) => [make("a", { href: address }, make("bdi", {}, post.name ?? post.user_id)), " ", harmTags(post), snippet(post.text.slice(0, 400))] },
    DATA.live.scored_posts && { key: "risk", name: "Risk", cell: (post) => riskCell(post.risk, post.risk >= 0.6) },
    DATA.live.dated && { key: "time", name: "Time", roomy: true, cell: (post) => make("span", { className: "figure" }, post.time?.slice(0, 10)) },
  ].filter(Boolean),
});
