// One account's evidence. The app adds its history, its posts' threads and the team's decisions.
const isFlagged = (account) => (threshold() === DATA.threshold ? account.label === "risky" : account.label && account.risk >= threshold());
const part = (title, ...content) => [make("h3", {}, title), content];

function accountTags(account) {
  return [
    account.known_label && tag(`labelled ${account.known_label}`),
    account.sample && tag("random check", "note"),
    account.returned && tag("new evidence", "note"),
    account.asked && tag("second opinion wanted", "note"),
    (account.categories ?? []).map((name) => tag(name, "warn")),
    account.newly_flagged && tag("newly flagged", "warn"),
    account.views_disagree && tag("views disagree", "warn"),
    account.ring && tag(`ring ${account.ring}`),
    account.influencer && tag(`influencer ${account.influencer}`),
  ];
}

// Words are listed in lower case and plain letters, so each piece of the text is compared in that form.
function markWords(text, words) {
  if (!words.length) return text;
  const starts = [];
  let folded = "", at = 0;
  for (const letter of text) {
    const plainly = letter.normalize("NFKC").toLowerCase().replace("’", "'").replace(/[\ufe0f\u200b\u00ad\u0307]/, "");
    starts.push(...Array(plainly.length).fill(at));
    (folded += plainly), (at += letter.length);
  }
  const choices = [...words].sort((a, b) => b.length - a.length).map((word) => {
    const spaced = /[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Arabic}\d]/u.test(word);
    return spaced ? `(?<![\\p{L}\\d])${escapePattern(word)}(?![\\p{L}\\d])` : escapePattern(word);
  });
  const pieces = [];
  let end = 0;
  for (const found of folded.matchAll(new RegExp(choices.join("|"), "gu"))) {
    const from = Math.max(starts[found.index], end), to = starts[found.index + found[0].length] ?? text.length;
    pieces.push(text.slice(end, from), make("mark", {}, text.slice(from, (end = to))));
  }
  return [pieces, text.slice(end)];
}

// A post without a score of its own may be harmful too.
function quote(text, words = [], risk = 1) {
  const shown = make("blockquote", { dir: "auto" }, make("span", {}, markWords(text, words)));
  if (risk < 0.3) return shown;
  shown.classList.add("harmful");
  shown.prepend(make("button", { className: "reveal", onclick: () => shown.classList.remove("harmful") }, "Show text"));
  return shown;
}

function bars(rows) {
  const most = Math.max(...rows.map(([, push]) => Math.abs(push)), 0.01);
  return make("table", { className: "bars" }, make("tbody", {}, rows.map(([name, push]) => {
    const bar = make("span", { className: push > 0 ? "up" : "down" });
    bar.style.width = `${(50 * Math.abs(push)) / most}%`;
    return make("tr", {}, make("th", { scope: "row" }, name), make("td", {}, bar), make("td", { className: "figure" }, `${push > 0 ? "+" : ""}${fixed(push)}`));
  })));
}

function activityChart(activity) {
  const counts = new Map(activity), most = Math.max(...counts.values());
  const columns = Array.from({ length: DATA.span.periods }, (_, period) => {
    const column = make("span", { title: counted(counts.get(period) ?? 0, "post") });
    column.style.height = `${(100 * (counts.get(period) ?? 0)) / most}%`;
    return column;
  });
  return [
    make("div", { className: "activity", role: "img", ariaLabel: `Posts in ${counts.size} of ${DATA.span.periods} periods` }, columns),
    make("div", { className: "ends quiet" }, make("span", {}, DATA.span.from), make("span", {}, DATA.span.to)),
  ];
}

function accountPanel(account, controls) {
  const title = make("h2", { tabIndex: -1 }, make("bdi", {}, account.name ?? account.user_id));
  if (account.missing) return [title, make("p", { className: "notice" }, account.missing)];
  const show = (post) => (DATA.live ? postCard(post, account.words) : quote(post.text, account.words));
  const facts = [
    account.name && account.name !== account.user_id && make("bdi", {}, account.user_id),
    account.risk != null && make("span", { className: isFlagged(account) ? "risky" : "" }, `risk ${chance(account.risk)}`),
    account.post_count != null && counted(account.post_count, "post"),
    account.reach != null && `reaches about ${whole(account.reach)}`,
    ...(account.communities ?? []).map((community) => anchor(`community ${community}`, "queue", { community, show: "all" })),
    account.ring && anchor(`ring ${account.ring}`, "rings", { ring: account.ring }),
  ];
  const pushes = Object.keys(account).filter((key) => key.startsWith("contribution_")).map((key) => [DATA.views[key.slice(13)], account[key]]);
  if (Math.abs(account.moved) >= 0.01) pushes.push(["Verdicts since the last run", account.moved]);
  const cut = !DATA.live && (account.posts ?? account.latest ?? []).some(({ text }) => text.length >= 2000 && /^…|…$/.test(text));
  return [
    title,
    make("p", { className: "facts" }, facts.filter(Boolean).map((fact, at) => [at ? " · " : "", fact]), " ", accountTags({ ...account, ring: null })),
    controls,
    account.sample && quiet("This account was drawn at random. Your verdict on it tells how many risky accounts remain."),
    account.views_disagree && make("p", { className: "notice" }, "What they write and whom they know point opposite ways. " +
      "Someone who reports on or argues with risky content looks like this, so read the posts in context."),
    account.new_count > 0 && part(`${counted(account.new_count, "post")} since the last verdict`, account.new.map(show)),
    account.posts?.length > 0 && part("Posts that weigh most", account.posts.map(show)),
    account.latest && part("Latest posts", account.latest.map(show)),
    cut && quiet("… marks where a long post is cut. The app shows it whole."),
    account.history?.length > 0 && !account.posts.length && historyOf(account, show),
    account.words?.length > 0 && quiet("Words that raise the score: ", make("bdi", { className: "harmful" }, make("span", {}, account.words.join(", ")))),
    pushes.length > (DATA.live ? 0 : 1) && part("Why it ranks here",
      quiet(account.place && `Number ${whole(account.place)} of all accounts. `, "The bars are log-odds against an average account."),
      bars(pushes.sort((a, b) => b[1] - a[1]))),
    account.criteria && part("Criteria that their posts match", account.criteria.map((found) => [
      make("p", {}, make("b", {}, found.criterion), `: ${counted(found.hits, "hit")}, ${fixed(found.per_1000_words, 1)} per 1,000 words, ${percent(found.rate)} of its phrases`),
      !DATA.live && found.text && quote(found.text),
    ])),
    account.neighbours && !DATA.live && part("Neighbours that weigh most", make("ul", {}, account.neighbours.map((other) =>
      make("li", {}, accountLink(other.user_id), " ", other.known_label ? tag(`labelled ${other.known_label}`) : tag(`own content ${fixed(other.score)}`))))),
    account.ties?.length > 0 && part(account.ties.length < account.tie_count ? `The riskiest of ${counted(account.tie_count, "neighbour")}` : "Neighbours",
      table(account.ties, { Account: (other) => accountLink(other.user_id, other.name), Risk: (other) => chance(other.risk), Verdict: (other) => other.verdict || other.known_label })),
    account.activity && DATA.span && part("Posts over time", activityChart(account.activity)),
    account.history?.length > 0 && account.posts.length > 0 && historyOf(account, show),
    DATA.live && decisionsOf(account),
  ];
}
