// The queue of accounts.
const snippet = (text) => text && make("span", { className: "snippet harmful", dir: "auto" }, make("span", {}, text));

function riskCell(risk, isHigh) {
  const meter = make("span", { className: `meter ${isHigh ? "high" : ""}` }, make("span"));
  meter.firstChild.style.width = percent(risk ?? 0);
  return [make("span", { className: isHigh ? "risky" : "" }, chance(risk)), risk != null && meter];
}

const queue = workList({
  view: "queue", prefix: "", things: "accounts", thing: "account", orders: source.orders, shows: source.shows,
  fetch: source.accounts,
  fetchOne: (row, fromQueue) => source.account(row.user_id, fromQueue),
  opened: ({ account }) => account && { user_id: account },
  opening: (row) => ({ account: row.user_id }),
  panel: accountPanel,
  narrowed: ({ ring, community }) => (ring && `Only the members of ring ${ring}.`) ||
    (community && !DATA.communities?.some((row) => row.community === community) && `Only community ${community}.`),
  columns: [
    { key: "user_id", name: "Account", cell: (a, address) => [make("a", { href: address }, make("bdi", {}, a.name ?? a.user_id)), " ", accountTags(a), snippet(a.snippet)] },
    { key: "risk", name: "Risk", cell: (a) => riskCell(a.risk, isFlagged(a)) },
    { key: "reach", name: "Reach", roomy: true, cell: (a) => whole(a.reach) },
    { key: "post_count", name: "Posts", roomy: true, cell: (a) => whole(a.post_count) },
  ].filter(({ key }) => source.has(key)),
});
