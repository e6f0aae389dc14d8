// Every view has an address, #view?name=value, so Back and reload keep the reviewer's place.
const VIEWS = {}; // by name, a function that draws the view from its parameters
const TABS = [...document.querySelectorAll("nav a")].map((tab) => [tab.hash.slice(1), tab]);

function here() {
  const [name, query] = location.hash.slice(1).split(/\?(.*)/s);
  return { view: TABS.some(([tab]) => tab === name) ? name : TABS[0][0], params: Object.fromEntries(new URLSearchParams(query)) };
}

// The threshold that the reviewer chose goes along to every view.
function href(view, params = {}) {
  const query = String(new URLSearchParams(Object.entries({ cut: here().params.cut, ...params }).filter(([, value]) => value)));
  return `#${view}${query && "?"}${query}`;
}

function go(view, params, replace = false) {
  const address = href(view, params);
  if (address !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", address);
  return showView();
}

const anchor = (text, view, params) => make("a", { href: href(view, params) }, make("bdi", {}, text));
const accountLink = (user, name) => anchor(name ?? user, "queue", { account: user, show: "all" });
const threshold = () => Number(here().params.cut ?? DATA.threshold);
const places = {}; // each view's last parameters, to which its tab leads back

function showView() {
  const { view, params } = here();
  if (byId(`view-${view}`).hidden) scrollTo(0, 0);
  places[view] = params;
  for (const [name, tab] of TABS) {
    tab.ariaCurrent = name === view ? "page" : null;
    tab.href = href(name, { ...places[name], cut: params.cut });
    tab.dataset.view = name;
    byId(`view-${name}`).hidden = name !== view;
  }
  return attempt(() => VIEWS[view](params));
}

// A failure stays on the screen until the reviewer dismisses it.
async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    const dismiss = make("button", { onclick: () => (byId("alert").hidden = true) }, "Dismiss");
    fill(byId("alert"), make("span", {}, error.message), dismiss).hidden = false;
    if (!error.expected) console.error(error);
  }
}

function say(text) {
  byId("said").textContent = text;
  clearTimeout(say.timer);
  say.timer = setTimeout(() => (byId("said").textContent = ""), 3000);
}

function remembered(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`riskweave-${name}`, value);
    return localStorage.getItem(`riskweave-${name}`);
  } catch {
    return value; // the browser keeps nothing
  }
}
