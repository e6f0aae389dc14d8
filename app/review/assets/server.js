// The app's accounts, which its server has. The report has a `source` of its own.
const reviewer = () => (DATA.live.signed_in ? DATA.live.reviewer : byId("reviewer").value.trim() || DATA.live.reviewer);

async function ask(path, params = {}, body) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  const headers = { "Content-Type": "application/json", "X-Reviewer": encodeURIComponent(reviewer()) };
  const response = await fetch(`api/${path}?${query}`, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) }).catch(() => null);
  if (response?.ok) return response.json();
  const { detail } = (await response?.json().catch(() => null)) ?? {};
  const why = response ? detail?.[0]?.msg ?? detail ?? `The app answered with error ${response.status}.` : "The app does not answer. Is “riskweave review” still running?";
  throw Object.assign(new Error(why), { expected: true, status: response?.status });
}

const orMissing = (subject) => (error) => (error.status === 404 ? { ...subject, missing: error.message } : Promise.reject(error));

const source = (() => {
  const columns = { user_id: true, risk: DATA.cuts, reach: DATA.influencers && DATA.cuts, post_count: document.querySelector("nav a[href='#posts']") };
  const usable = (choices) => Object.fromEntries(Object.entries(choices).filter(([, name]) => name).map(([key, name]) => [key, [name]]));
  const decided = { risky: "Judged risky", safe: "Judged safe", disputed: "Disputed", asked: "Second opinion wanted" };

  // The page says "Saved" only once the server has the verdict on its disk.
  async function judge(click) {
    byId("state").textContent = "Saving…";
    try {
      const result = await ask("verdicts", {}, click);
      (byId("state").textContent = "Saved"), (byId("alert").hidden = true);
      if (click.category) offerCategories(click.category);
      return result;
    } catch (error) {
      byId("state").textContent = "Not saved";
      throw Object.assign(error, { message: `Your verdict was not saved. ${error.message}` });
    }
  }

  function offerCategories(...more) {
    const names = [...new Set([...HARMS, ...JSON.parse(remembered("categories") ?? "[]"), ...more])];
    remembered("categories", JSON.stringify(names.slice(-30)));
    fill(byId("categories"), names.map((value) => make("option", { value })));
  }

  offerCategories();
  if (DATA.live.signed_in) byId("sign-out").onclick = () => ask("sign-out", {}, {}).finally(() => location.reload());
  else {
    byId("reviewer").value = remembered("reviewer") || DATA.live.reviewer;
    byId("reviewer").onchange = () => (remembered("reviewer", reviewer()), queue.reload(), postQueue.reload());
  }
  return {
    has: (column) => columns[column],
    orders: usable({
      learned: "Best first", risk: columns.risk && "Risk at the last run", reach_risk: columns.reach && "Risk × reach",
      reach: columns.reach && "Reach", post_count: columns.post_count && "Posts", user_id: "Account",
    }),
    shows: usable({
      open: "To review", all: "All accounts", flagged: columns.risk && "Flagged", judged: "With a verdict", ...decided,
      returned: "Cleared, with new evidence", new: DATA.changes && "Newly flagged", disagree: columns.risk && "Views disagree",
    }),
    postShows: usable({ open: "To review", all: "All posts", judged: "With a verdict", ...decided }),
    accounts: (params) => ask("accounts", params),
    account: (user, from_queue) => ask("account", { user, from_queue }).catch(orMissing({ user_id: user })),
    ranked: () => ask("rank", {}, {}),
    judge,
  };
})();
