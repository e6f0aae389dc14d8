// The review queue: filters, orders, selection and keys.
const queue = (() => {
  const PAGE = 100, selected = new Set(), has = (key) => DATA.accounts.some((account) => account[key] != null);
  const flagged = (account) => (cut === DATA.threshold ? account.label === "risky" : account.label && account.risk >= cut);
  const orders = Object.entries({
    risk: ["Risk", (a) => a.risk],
    reach_risk: ["Risk × reach", (a) => (a.risk == null || a.reach == null ? null : a.risk * a.reach)],
    useful: ["Most useful to label next", (a) => a.useful],
    reach: ["Reach", (a) => a.reach],
    hits: ["Criteria hits", (a) => a.hits],
    post_count: ["Posts", (a) => a.post_count],
    user_id: ["Account", (a) => a.user_id],
  }).filter(([, [, value]]) => DATA.accounts.some((account) => value(account) != null));
  const filters = Object.entries({
    all: ["All accounts", () => true],
    flagged: has("risk") && ["Flagged", flagged],
    open: ["No label or verdict yet", (a) => !a.known_label && !verdicts.of(a.user_id)],
    judged: ["With my verdict", (a) => verdicts.of(a.user_id)],
    disagree: has("views_disagree") && ["Views disagree", (a) => a.views_disagree],
    new: has("newly_flagged") && ["Newly flagged", (a) => a.newly_flagged],
  }).filter(([, filter]) => filter);
  const columns = [
    { key: "user_id", name: "Account", cell: (a) => [link(a.user_id), " ", accountTags(a)] },
    { key: "risk", name: "Risk", cell: (a) => make("span", { className: flagged(a) ? "risky" : "" }, chance(a.risk)) },
    { key: "reach", name: "Reach", roomy: true, cell: (a) => whole(a.reach) },
    { key: "hits", name: "Criteria", roomy: has("risk"), cell: (a) => whole(a.hits) },
    { key: "post_count", name: "Posts", roomy: true, cell: (a) => whole(a.post_count) },
  ].filter(({ key }) => has(key));
  let rows = [], limit = PAGE, current = null, reversed = false, cut = DATA.threshold;
  let batch = null; // the bulk verdict just given, which Undo takes back until the reviewer moves on

  function searchable(account) {
    return (account.text ??= [account.user_id, account.posts, account.latest, account.words].flat().join(" ").toLowerCase());
  }

  function refresh() {
    const search = byId("search").value.trim().toLowerCase(), community = byId("community").value;
    const keep = new Map(filters).get(byId("show").value)[1], order = byId("order").value;
    const value = new Map(orders).get(order)[1], sign = (order === "user_id") === reversed ? -1 : 1;
    rows = DATA.accounts.filter((a) => keep(a) && (!community || a.community === community) && searchable(a).includes(search));
    rows.sort((a, b) => {
      const [x, y] = [value(a), value(b)];
      return (x == null) - (y == null) || sign * ((x > y) - (x < y));
    });
    // A verdict must never reach an account that is out of sight.
    selected.clear();
    batch = null;
    if (current && !rows.some((a) => a.user_id === current)) showAccount((current = null));
    limit = PAGE;
    draw(sign);
  }

  function draw(sign = draw.sign) {
    draw.sign = sign;
    const shown = rows.slice(0, limit), roomy = (column) => (column.roomy ? "roomy" : "");
    const box = (users, ariaLabel) => make("input", {
      type: "checkbox", ariaLabel, checked: users.length > 0 && users.every((user) => selected.has(user)),
      onclick: (event) => (event.stopPropagation(), select(users, event.target.checked)),
    });
    byId("accounts").tHead.replaceChildren(make("tr", {},
      make("th", {}, box(shown.map((a) => a.user_id), "Select all shown")),
      columns.map((column) => make("th", {
        className: roomy(column), ariaSort: byId("order").value === column.key ? (sign > 0 ? "ascending" : "descending") : null,
      }, link(column.name, () => sortBy(column.key)))),
      make("th", {}, "Verdict")));
    byId("accounts").tBodies[0].replaceChildren(...shown.map((a) => make("tr",
      { className: a.user_id === current ? "current" : "", onclick: () => open(a.user_id) },
      make("td", {}, box([a.user_id], "Select")),
      columns.map((column) => make("td", { className: roomy(column) }, column.cell(a))),
      make("td", { className: verdicts.of(a.user_id) ?? "" }, verdicts.of(a.user_id)))));
    byId("shown").textContent = selected.size ? `Mark ${whole(selected.size)} selected as`
      : batch?.message ?? `${whole(rows.length)} account${rows.length === 1 ? "" : "s"}`;
    byId("bulk-actions").hidden = !selected.size && !batch?.users.length;
    byId("bulk-risky").hidden = byId("bulk-safe").hidden = !selected.size;
    byId("more").hidden = rows.length <= limit;
  }

  function sortBy(key) {
    reversed = byId("order").value === key && !reversed;
    byId("order").value = key;
    refresh();
  }

  function select(users, on) {
    users.forEach((user) => (on ? selected.add(user) : selected.delete(user)));
    batch = null;
    draw();
  }

  function open(user) {
    showView("queue");
    current = user;
    batch = null;
    showAccount(ACCOUNTS.get(user));
    draw();
  }

  function move(step) {
    const at = Math.max(0, Math.min(rows.findIndex((a) => a.user_id === current) + step, rows.length - 1));
    if (at >= limit) limit = at + PAGE;
    if (rows[at]) open(rows[at].user_id);
    document.querySelector("tr.current")?.scrollIntoView({ block: "nearest" });
  }

  // Only a whole id opens an account: one that merely matches may be somebody else.
  function openSearched() {
    const id = byId("search").value.trim();
    if (!id) return;
    const alike = DATA.accounts.filter((a) => a.user_id.toLowerCase() === id.toLowerCase());
    selected.clear();
    open(ACCOUNTS.has(id) ? id : alike.length === 1 ? alike[0].user_id : null);
  }

  // Without a label, the account's latest verdict is undone.
  function judge(user, label) {
    label ? verdicts.mark(user, label) : verdicts.undo([user]);
    open(current);
  }

  function judgeSelected(label) {
    const users = verdicts.markMany([...selected].filter((user) => !ACCOUNTS.get(user).known_label), label);
    const kept = selected.size - users.length;
    const rest = kept ? ` ${whole(kept)} kept an earlier verdict or label: open an account to change it.` : "";
    endBulk({ users, message: `Marked ${whole(users.length)} as ${label}.${rest}` });
  }

  function undoSelected() {
    verdicts.undo(batch?.users ?? [...selected]);
    endBulk(null);
  }

  function endBulk(given) {
    selected.clear();
    batch = given;
    showAccount(ACCOUNTS.get(current));
    draw();
  }

  function press(event) {
    if (byId("view-queue").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("select, [type=search]")) {
      if (!["Escape", "Enter"].includes(event.key)) return;
      if (event.target === byId("search")) event.preventDefault(), event.key === "Enter" && openSearched();
      return event.target.blur();
    }
    const mark = (label) => () => !event.repeat && (selected.size ? judgeSelected(label) : current && judge(current, label));
    const undo = () => !event.repeat && (selected.size || batch ? undoSelected() : current && judge(current, null));
    const action = {
      j: () => move(1), k: () => move(-1), r: mark("risky"), s: mark("safe"), u: undo,
      x: () => current && select([current], !selected.has(current)),
      "/": () => (byId("search").focus(), byId("search").select()), Escape: () => open(null),
    }[event.key];
    if (action) event.preventDefault(), action();
  }

  const present = DATA.accounts.map((a) => a.community).filter(Boolean);
  const terms = new Map((DATA.communities ?? []).map((row) => [row.community, row.terms.slice(0, 3).join(", ")]));
  const named = [...new Set([...terms.keys(), ...present])].slice(0, 500);
  fillSelect(byId("community"), [["", "All"], ...named.map((name) => [name, terms.get(name) ? `${name}: ${terms.get(name)}` : name])]);
  fillSelect(byId("order"), orders.map(([key, [name]]) => [key, name]));
  fillSelect(byId("show"), filters.map(([key, [name]]) => [key, name]));
  byId("search").oninput = refresh;
  for (const id of ["order", "community", "show"]) byId(id).onchange = () => ((reversed = false), refresh());
  for (const label of ["risky", "safe"]) byId(`bulk-${label}`).onclick = () => judgeSelected(label);
  byId("bulk-clear").onclick = undoSelected;
  byId("more").onclick = () => ((limit += 5 * PAGE), draw());
  document.addEventListener("keydown", press);
  addEventListener("storage", () => (verdicts.load(), draw()));
  showAccount(null);
  refresh();

  return {
    open,
    judge,
    flagFrom: (risk) => ((cut = risk), refresh()),
    showCommunity(name) {
      byId("community").value = name;
      refresh();
      open(null);
    },
  };
})();
