// The tabs. Each draws its charts when it is first shown, since a hidden chart has no width.
const BASELINES = {
  model: document.querySelector("header").dataset.method, starter: "the starter model alone",
  post_count: "number of posts", words: "TF-IDF of the words",
  profile: "profile alone", peers: "neighbours' labels",
};
const column = (rows, key) => rows.map((row) => row[key]);

const cutAt = () => Math.max(DATA.cuts.at.indexOf(threshold()), 0);

function drawThreshold() {
  const { at, flagged, safe, risky, doubt } = DATA.cuts, slider = byId("threshold");
  const choose = (cut) => go("overview", { cut: cut === DATA.threshold ? null : cut }, true);
  (slider.max = at.length - 1), (slider.value = cutAt());
  slider.oninput = () => {
    const i = Number(slider.value), wrong = safe[i] + doubt[i];
    byId("cut").value = slider.ariaValueText = fixed(at[i]);
    byId("flagged").textContent = whole(flagged[i]);
    fill(byId("cut-effect"), "This flags ", make("b", {}, whole(flagged[i])), " accounts. ",
      flagged[i] > 0 && DATA.trust && ["Expect about ", make("b", {}, whole(wrong)), ` of them (${percent(wrong / flagged[i])}) to be wrong. `],
      DATA.trust && `It finds ${percent(risky[i] / DATA.trust.labelled[1])} of the accounts labelled risky.`);
    byId("reset-cut").hidden = at[i] === DATA.threshold;
  };
  slider.oninput();
  slider.onchange = () => choose(at[slider.value]);
  byId("reset-cut").onclick = () => choose(DATA.threshold);
  byId("start").href = href("queue");
}

function drawTrust() {
  const methods = Object.entries(DATA.trust.methods), { risk, share, users } = DATA.trust.calibration;
  const shares = { range: [0, 1.03], tickformat: ".0%" }, base = DATA.trust.held_out.risky_share;
  const dotted = (x, y, name) => ({ x, y, name, mode: "lines", hoverinfo: "skip", line: { dash: "dot", color: "#8894a2" } });
  chart(byId("ranking"), [
    ...methods.map(([name, { recall, precision }], at) =>
      ({ name: BASELINES[name], x: recall, y: precision, mode: "lines", line: { width: at ? 1.3 : 3.5 } })),
    dotted([0, 1], [base, base], "chance"),
  ], { height: 400, showlegend: true, xaxis: axis("risky accounts found (recall)", shares), yaxis: axis("flags that are right (precision)", shares) });
  byId("baselines").append(table([...methods, ["chance", { roc_auc: 0.5, average_precision: base }]], {
    Method: ([name]) => BASELINES[name] ?? name,
    "ROC AUC": ([, figures]) => fixed(figures.roc_auc, 3),
    "Average precision": ([, figures]) => fixed(figures.average_precision, 3),
  }));
  chart(byId("calibration"), [
    { x: risk, y: share, mode: "lines+markers", text: users.map((count) => `${whole(count)} accounts`), hoverinfo: "text+y" },
    dotted([0, 1], [0, 1]),
  ], { height: 400, xaxis: axis("risk", { range: [0, 1.03] }), yaxis: axis("labelled risky", shares) });
}

function drawNetwork() {
  const { nodes, edges, ties } = DATA.network, byRisk = byId("colour").value === "risk";
  const largest = column(DATA.communities, "community").slice(0, COLOURS.length), most = Math.max(...nodes.degree);
  const ends = (values) => edges.flatMap(([a, b]) => [values[a], values[b], null]);
  const group = (i) => (byRisk ? 0 : largest.indexOf(nodes.community[i]));
  const traces = [...largest.keys(), -1].map((number) => {
    const members = [...nodes.x.keys()].filter((i) => group(i) === number), of = (values) => members.map((i) => values[i]);
    const colour = byRisk
      ? { color: of(nodes.risk), cmin: 0, cmax: 1, colorscale: [[0, "#cfd8e3"], [0.5, "#f0a030"], [1, "#b3261e"]], colorbar: { title: { text: "risk" }, thickness: 12 } }
      : { color: COLOURS[number] ?? "#b5bdc7" };
    return {
      name: number < 0 ? "others" : plain(largest[number].slice(0, 20)), mode: "markers", x: of(nodes.x), y: of(nodes.y), customdata: members, hoverinfo: "text",
      text: members.map((i) => plain(`${nodes.user_id[i]} · community ${nodes.community[i]}${nodes.risk[i] == null ? "" : ` · risk ${fixed(nodes.risk[i])}`}`)),
      marker: { size: of(nodes.degree).map((degree) => 5 + 14 * Math.sqrt(degree / most)), line: { color: "#fff", width: 0.5 }, ...colour },
    };
  });
  const lines = { x: ends(nodes.x), y: ends(nodes.y), mode: "lines", hoverinfo: "skip", showlegend: false, line: { color: "rgba(90,102,117,.18)", width: 0.6 } };
  byId("network-note").textContent = `${whole(nodes.x.length)} accounts, with ${whole(edges.length)} of their ${whole(ties)} ties: ` +
    "influencers, and the best connected and riskiest members of the largest communities. Larger dots have more ties. Choose one to open it.";
  return chart(byId("network"), [lines, ...traces.filter((trace) => trace.x.length)], {
    height: Math.min(560, innerWidth * 1.2), showlegend: !byRisk, hovermode: "closest", xaxis: { visible: false }, yaxis: { visible: false },
  });
}

function drawMap() {
  const { size, centres, counts, names, hidden, land } = DATA.map, most = Math.max(...counts);
  const around = (values) => [Math.min(...values) - 15, Math.max(...values) + 15];
  byId("map-note").textContent = `Accounts per cell of ${size}°. Cells with fewer than ten are left out, and with them ${whole(hidden)} account(s). Grey marks where towns are.`;
  chart(byId("map"), [
    { x: land[1], y: land[0], mode: "markers", hoverinfo: "skip", marker: { size: 4, color: "#d5dbe2" } },
    {
      x: column(centres, 1), y: column(centres, 0), mode: "markers", hoverinfo: "text",
      text: counts.map((count, i) => plain(`${whole(count)} accounts${names[i] && ` around ${names[i]}`}`)),
      marker: { size: counts.map((count) => 7 + 26 * Math.sqrt(count / most)), color: COLOURS[0], opacity: 0.75 },
    },
  ], {
    height: Math.min(460, innerWidth * 0.7), xaxis: { range: around(column(centres, 1)), ticksuffix: "°" },
    yaxis: { range: around(column(centres, 0)), ticksuffix: "°", scaleanchor: "x", constrain: "domain" },
  });
}

function criteriaOf(scope, id) {
  const found = DATA.criteria[scope].filter((row) => row.id === id);
  return found.map((row) => tag(`${row.criterion} ${fixed(row.per_1000_words, 1)}`));
}

function drawOverTime() {
  const rows = DATA.criteria.over_time.filter((row) => row.criterion === byId("criterion").value);
  const traces = column(DATA.communities, "community").map((id, at) => {
    const own = rows.filter((row) => row.id === id);
    return { name: plain(id.slice(0, 20)), x: column(own, "period"), y: column(own, "per_1000_words"), marker: { color: COLOURS[at] } };
  });
  chart(byId("over-time"), traces.filter((trace) => trace.x.length), { showlegend: true, yaxis: axis("hits per 1,000 words", { rangemode: "tozero" }) });
}

function drawCommunityTable() {
  const flagged = (row) => row.flagged_at?.[cutAt()];
  fill(byId("community-table"), table(DATA.communities, {
    Community: (row) => anchor(row.community, "queue", { community: row.community, show: "all" }),
    Size: (row) => whole(row.size),
    "Distinctive terms": DATA.communities.some((row) => row.terms.length) && ((row) => make("bdi", {}, row.terms.join(", "))),
    "Mean risk": DATA.cuts && ((row) => fixed(row.mean_risk)),
    Flagged: DATA.cuts && ((row) => whole(flagged(row))),
    "Central members": (row) => row.central.slice(0, 3).map((user) => make("div", {}, accountLink(user))),
    "Criteria per 1,000 words": DATA.criteria?.community.length && ((row) => criteriaOf("community", row.community)),
  }, { Community: (row) => row.community, Size: (row) => row.size, "Mean risk": (row) => row.mean_risk, Flagged: flagged }));
}

function offerCriteria() {
  if (DATA.criteria?.over_time?.some((row) => row.per_1000_words)) {
    byId("over-time-card").hidden = false;
    fillSelect(byId("criterion"), DATA.criteria.names.map((name) => [name, name]));
    (byId("criterion").onchange = drawOverTime)();
  }
}

function drawInterval(id, rows, key, title, start) {
  const x = [0, ...column(rows, "rank")], y = (name) => [start, ...column(rows, name)], edge = { x, mode: "lines", hoverinfo: "skip", line: { width: 0 } };
  chart(byId(id), [
    { ...edge, y: y(`${key}_low`) }, { ...edge, y: y(`${key}_high`), fill: "tonexty", fillcolor: "rgba(36,87,166,.2)" },
    { x, y: y(key), mode: "lines", hoverinfo: "x+y", line: { color: COLOURS[0] } },
  ], { xaxis: axis(title), yaxis: axis("accounts reached", { rangemode: "tozero" }) });
}

function drawInfluence() {
  const shared = { Rank: (row) => row.rank, Account: (row) => accountLink(row.user_id) };
  const risk = DATA.cuts && ((row) => chance(row.risk));
  drawInterval("spread", DATA.influencers, "spread", "influencers", 0);
  byId("influencer-table").append(table(DATA.influencers, {
    ...shared, "Adds to the reach": (row) => fixed(row.gain, 1), Risk: risk,
    "Criteria per 1,000 words": DATA.criteria?.user.length && ((row) => criteriaOf("user", row.user_id)),
  }));
  if (DATA.reviews?.length) {
    const measured = DATA.reviews.filter((row) => row.spread_left != null);
    drawInterval("blocking", measured, "spread_left", "accounts reviewed", DATA.reviews[0].spread_before);
    byId("review-table").append(table(DATA.reviews, { ...shared, Risk: risk, Role: (row) => (row.is_source ? "flagged or labelled risky" : "only passes messages on") }));
  }
  if (DATA.convergence) {
    chart(byId("convergence"), [{ x: column(DATA.convergence, "generation"), y: column(DATA.convergence, "fitness") }],
      { xaxis: axis("generation"), yaxis: axis("two-hop fitness") });
  }
}

function drawChanges() {
  const before = (row) => fixed(row.risk_before) || "new", moved = { Account: (row) => accountLink(row.user_id), Before: before, Now: (row) => fixed(row.risk) };
  const gone = { Account: (row) => make("bdi", {}, row.user_id), Before: before, "Was flagged": (row) => (row.was_flagged ? "yes" : "no") };
  for (const [id, name] of [["newly", "new"], ["cleared", "cleared"], ["moves", "moves"], ["gone", "gone"]]) {
    const { count, rows } = DATA.changes[name], file = name === "gone" ? "gone" : "changes";
    byId(id).before(count > rows.length ? quiet(`The first ${whole(rows.length)} of ${whole(count)}. ${file}.parquet has them all.`) : "");
    byId(id).append(table(rows, name === "gone" ? gone : moved));
  }
  byId("drift")?.append(table(DATA.drift, {
    Measure: (row) => [row.measure, " ", row.drifted && tag("drifted", "warn")], Distance: (row) => fixed(row.distance),
    "Mean before": (row) => fixed(row.mean_before), "Mean now": (row) => fixed(row.mean),
    "Count before": (row) => whole(row.count_before), "Count now": (row) => whole(row.count),
  }));
}

function once(draw) {
  let drawn = false;
  return () => drawn || ((drawn = true), draw());
}

const trustOnce = once(() => DATA.trust && drawTrust());
const picturesOnce = once(() => {
  if (DATA.network) {
    (byId("colour").onchange = drawNetwork)().then((plot) => plot.on("plotly_click", ({ points }) => {
      go("queue", { account: DATA.network.nodes.user_id[points[0].customdata], show: "all" });
    }));
  }
  if (DATA.communities) offerCriteria();
  if (DATA.map) drawMap();
});

Object.assign(VIEWS, {
  overview: () => (DATA.cuts && drawThreshold(), trustOnce()),
  communities: () => (DATA.communities && drawCommunityTable(), picturesOnce()),
  influence: once(drawInfluence),
  changes: once(drawChanges),
});
