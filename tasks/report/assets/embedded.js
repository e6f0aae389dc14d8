// The report's accounts, which are in the page itself. The app has a `source` that asks its server.
const ACCOUNTS = new Map(JSON.parse(byId("listed").textContent).map((account) => [account.user_id, account]));

const source = (() => {
  const all = [...ACCOUNTS.values()], has = (key) => all.some((account) => account[key] != null);
  const usable = (choices) => Object.fromEntries(Object.entries(choices).filter(([, choice]) => choice));
  const orders = usable({
    risk: has("risk") && ["Risk", (a) => a.risk],
    reach_risk: has("risk") && has("reach") && ["Risk × reach", (a) => (a.reach == null ? null : a.risk * a.reach)],
    useful: has("useful") && ["Most useful to label next", (a) => a.useful],
    reach: has("reach") && ["Reach", (a) => a.reach],
    hits: has("hits") && ["Criteria hits", (a) => a.hits],
    post_count: has("post_count") && ["Posts", (a) => a.post_count],
    user_id: ["Account", (a) => a.user_id],
  });
  const shows = usable({
    all: ["All accounts", () => true],
    flagged: has("risk") && ["Flagged", (a) => isFlagged(a)],
    open: ["No label or verdict yet", (a) => !a.known_label && !verdicts.of(a.user_id)],
    judged: ["With my verdict", (a) => verdicts.of(a.user_id)],
    disagree: has("views_disagree") && ["Views disagree", (a) => a.views_disagree],
    new: has("newly_flagged") && ["Newly flagged", (a) => a.newly_flagged],
  });
  const quoted = (a) => (a.posts ?? a.latest ?? []).map((post) => post.text);
  const withVerdict = (a) => ({ ...a, snippet: quoted(a)[0]?.slice(0, 160), verdict: verdicts.of(a.user_id), undoable: verdicts.of(a.user_id) });

  // The id itself, then id or name in any case, whole words, part of a name, and parts of words.
  function grader(query) {
    const lower = query.toLowerCase(), name = lower.replace(/^@(?=.)/, ""), words = new RegExp(`(?<![\\p{L}\\d])${escapePattern(lower)}(?![\\p{L}\\d])`, "u");
    return (a) => {
      const names = [a.user_id, a.name ?? ""].map((own) => own.toLowerCase().replace(/^@/, "")), text = (a.searched ??= quoted(a).join(" ").toLowerCase());
      return [a.user_id === query, names.includes(name), words.test(text), names.some((own) => own.includes(name)), text.includes(lower)].indexOf(true);
    };
  }

  function accounts({ q = "", show, order, reverse, harm, community, ring, limit }) {
    const grade = q.trim() ? grader(q.trim()) : () => 0, value = orders[order][1], sign = (order === "user_id") === Boolean(reverse) ? -1 : 1;
    const kept = all.filter((a) => shows[show][1](a) && (!community || a.communities?.includes(community)) &&
      (!harm || a.categories?.includes(harm)) && (!ring || String(a.ring) === ring));
    const rows = kept.map((a) => [grade(a), value(a), a]).filter(([found]) => found >= 0);
    rows.sort(([g, x], [h, y]) => g - h || (x == null) - (y == null) || sign * ((x > y) - (x < y)));
    return { total: rows.length, rows: rows.slice(0, limit).map(([, , a]) => withVerdict(a)) };
  }

  function judge({ action, subjects, label, bulk }) {
    let users = subjects.map(([user]) => user);
    if (action === "undo") verdicts.undo(users);
    else if (bulk) users = verdicts.markMany(users.filter((user) => !ACCOUNTS.get(user)?.known_label), label);
    else verdicts.mark(users[0], label);
    return { kept: subjects.length - users.length, changed: users.map((user) => ({ user_id: user, verdict: verdicts.of(user) })) };
  }

  function account(user) {
    if (ACCOUNTS.has(user)) return withVerdict(ACCOUNTS.get(user));
    return { user_id: user, missing: "This page does not hold this account. The command “riskweave review DATA” opens every account." };
  }

  addEventListener("storage", () => (verdicts.load(), here().view === "queue" && queue.reload()));
  return { orders, shows, has, accounts, account, judge };
})();
