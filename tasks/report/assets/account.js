// One account's evidence.
const ACCOUNTS = new Map(DATA.accounts.map((account) => [account.user_id, account]));

function accountLink(user) {
  return ACCOUNTS.has(user) ? link(user, () => queue.open(user)) : make("bdi", {}, user);
}

function accountTags(account) {
  return [
    account.known_label && tag(`labelled ${account.known_label}`),
    (account.categories ?? []).map((name) => tag(name, "warn")),
    account.newly_flagged && tag("newly flagged", "warn"),
    account.views_disagree && tag("views disagree", "warn"),
    account.influencer && tag(`influencer ${account.influencer}`),
  ];
}

function quote(text, words = []) {
  const choices = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("|");
  const pieces = choices ? text.split(new RegExp(`(?<![a-z])(${choices})(?![a-z])`, "i")) : [text];
  return make("blockquote", { dir: "auto" }, pieces.map((piece, at) => (at % 2 ? make("mark", {}, piece) : piece)));
}

function showAccount(account) {
  const panel = byId("account");
  panel.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
  panel.classList.toggle("open", Boolean(account));
  const keys = [["j", "next"], ["k", "previous"], ["r", "risky"], ["s", "safe"], ["u", "undo"], ["x", "select"], ["/", "search"]];
  const help = make("p", { className: "quiet roomy" }, keys.map(([key, does]) => [make("kbd", {}, key), `\u00a0${does} `]));
  if (!account) return panel.replaceChildren(quiet("Choose an account to see why it is here."), help);

  const user = account.user_id, pushes = make("div"), activity = make("div");
  const part = (title, ...content) => [make("h3", {}, title), content];
  const verdictButton = (label, text) => make("button", {
    className: label, ariaPressed: String(verdicts.of(user) === label), onclick: () => queue.judge(user, label),
  }, text);
  const facts = [
    account.risk != null && `risk ${chance(account.risk)}`,
    account.reach != null && `reaches about ${whole(account.reach)}`,
    account.community && `community ${account.community}`,
    account.post_count && `${whole(account.post_count)} post${account.post_count > 1 ? "s" : ""}`,
  ];
  const views = Object.keys(account).filter((key) => key.startsWith("contribution_"))
    .map((key) => [key.slice(13), account[key]]).sort((a, b) => a[1] - b[1]);
  panel.replaceChildren(make("div", {},
    make("button", { className: "close", onclick: () => queue.open(null) }, "Close"),
    make("h2", {}, make("bdi", {}, user)),
    make("p", {}, facts.filter(Boolean).join(" · "), " ", accountTags(account)),
    make("p", {}, verdictButton("risky", "Mark risky"), " ", verdictButton("safe", "Mark safe"), " ",
      verdicts.of(user) && make("button", { onclick: () => queue.judge(user, null) }, "Undo")),
    help,
    account.views_disagree && make("p", { className: "notice" }, "What they write and whom they know point opposite ways. " +
      "Someone who reports on or argues with risky content looks like this, so read the posts in context."),
    account.posts && part("Posts that weigh most", account.posts.map((text) => quote(text, account.words)),
      account.words && quiet("Marked words raise the score: ", make("bdi", {}, account.words.join(", ")))),
    account.latest && part("Latest posts", account.latest.map((text) => quote(text))),
    views.length > 1 && part("What moved the score", pushes),
    account.criteria && part("Criteria that their posts match", account.criteria.map((found) => [
      make("p", {}, make("b", {}, found.criterion),
        `: ${whole(found.hits)} hit(s), ${fixed(found.per_1000_words, 1)} per 1,000 words, ${percent(found.rate)} of its phrases`),
      found.text && quote(found.text),
    ])),
    account.neighbours && part("Neighbours that weigh most", make("ul", {}, account.neighbours.map((other) =>
      make("li", {}, accountLink(other.user_id), " ",
        other.known_label ? tag(`labelled ${other.known_label}`) : tag(`own content ${fixed(other.score)}`))))),
    account.activity && part("Posts over time", activity),
  ));
  panel.scrollTop = 0;

  if (views.length > 1) {
    chart(pushes, [{
      type: "bar", orientation: "h", x: views.map(([, push]) => push), hoverinfo: "text", textposition: "none",
      y: views.map(([view]) => plain(DATA.views[view])),
      text: views.map(([view, push]) => `${fixed(push)} log-odds; its own score is ${fixed(account[`score_${view}`])}`),
      marker: { color: views.map(([, push]) => (push > 0 ? "#b3261e" : "#1b6b3a")) },
    }], { height: 60 + 22 * views.length, xaxis: axis("← safer · riskier →", { zeroline: true }) });
  }
  if (account.activity) {
    const first = Date.parse(DATA.span.from), end = Date.parse(DATA.span.to) + 864e5;
    const step = (end - first) / DATA.span.periods, time = (ms) => new Date(ms).toISOString();
    chart(activity, [{
      type: "bar", width: 0.9 * step, y: account.activity.map(([, posts]) => posts),
      x: account.activity.map(([period]) => time(first + (period + 0.5) * step)),
    }], { height: 110, xaxis: { type: "date", range: [time(first), time(end)] }, yaxis: { tickformat: "d", nticks: 2 } });
  }
}
