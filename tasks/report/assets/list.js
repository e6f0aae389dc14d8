// A list to work through, beside the panel of what is open: filters, selection, verdicts and keys.
const KEYS = [["j", "next"], ["k", "previous"], ["r", "risky"], ["s", "safe"], ["u", "undo"], ...(DATA.live ? [["n", "note"]] : []), ["x", "select"], ["/", "search"]];
const subjectOf = (row) => [row.user_id, row.post_id ?? ""];
const keyOf = (row) => JSON.stringify(subjectOf(row));
const verdictOf = (row) => make("span", { className: row.verdict || "" }, row.disputed ? "disputed" : row.verdict);

// The app keeps a category and a note with a verdict.
function verdictFields(given = {}) {
  const field = (name, label, maxLength) => make("input", { type: "text", className: name, placeholder: label, ariaLabel: label, maxLength, value: given[name] ?? "" });
  const category = field("category", "Category", 100), note = field("note", "Note", 5000);
  category.setAttribute("list", "categories");
  return { element: DATA.live && make("span", { className: "fields" }, category, note), read: () => ({ category: category.value, note: note.value }) };
}

// `fetch(params)` gives the rows, `opened(params)` the subject that the address opens, and `opening(row)` its parameters.
function workList({ view, prefix, things, thing, orders, shows, columns, fetch, fetchOne, opened, opening, panel, narrowed }) {
  const PAGE = 100, selected = new Map(), own = (id) => byId(prefix + id), aside = byId(thing), bulkFields = verdictFields();
  const FILTERS = { q: "search", show: "show", order: "order", harm: "harm", community: "community", since: "since", until: "until" };
  let rows = [], total = 0, current = null, fields = null, listed = null, loads = 0, typing = null;
  const drafts = new Map(); // categories and notes that no verdict has saved yet
  let waiting = null; // what is typed for a note whose field is not there yet
  let batch = null; // the bulk verdict just given, which Undo takes back until the reviewer moves on
  // Actions take turns, so that a key never reaches another account than the one it was meant for.
  let turn = Promise.resolve();
  const inTurn = (action) => (turn = turn.then(() => attempt(action)));
  const params = () => places[view] ?? {};
  const change = (changes, replace) => display({ ...params(), ...changes }, replace);
  const at = () => rows.findIndex((row) => current && keyOf(row) === keyOf(current));

  function display(wanted, replace) {
    if (here().view !== view) return;
    history[replace ? "replaceState" : "pushState"](null, "", href(view, wanted));
    places[view] = here().params;
    TABS.find(([name]) => name === view)[1].href = location.hash;
    return render();
  }

  function asked() {
    const { account, post, ...given } = params(), first = (choices) => Object.keys(choices)[0];
    const show = shows[given.show] ? given.show : given.q || given.like ? "all" : first(shows);
    return { ...given, show, order: orders[given.order] ? given.order : first(orders), limit: Number(given.limit) || PAGE };
  }

  async function render() {
    const filters = asked(), subject = opened(params());
    for (const [name, id] of Object.entries(FILTERS)) if (!(name === "q" && typing)) own(id).value = filters[name] ?? "";
    const notice = narrowed(filters);
    fill(own("narrowed"), notice, " ", anchor("Show all", view)).hidden = !notice;
    if (listed !== JSON.stringify(filters)) {
      // A verdict must never reach an account that is out of sight.
      selected.clear(), (batch = null), ++loads;
      ({ rows, total } = await fetch(filters));
      listed = JSON.stringify(filters);
    }
    if (!subject || !current || keyOf(subject) !== keyOf(current)) showPanel(subject && await fetchOne(subject, isWholeQueue() && rows.some((row) => keyOf(row) === keyOf(subject))), true);
    draw();
  }

  const isWholeQueue = () => Object.entries(asked()).every(([name, value]) => ["limit", "cut"].includes(name) || value === { show: "open", order: "learned" }[name]);

  function showPanel(item, isNew) {
    const wasInside = aside.contains(document.activeElement), focused = document.activeElement.dataset?.control, scrolled = aside.scrollTop;
    const help = make("p", { className: "quiet roomy" }, KEYS.map(([key, does]) => [make("kbd", {}, key), `\u00a0${does} `]));
    const writing = wasInside && document.activeElement.matches("input") && document.activeElement.className;
    current = item;
    aside.classList.toggle("open", Boolean(item));
    if (!item) return fill(aside, make("p", {}, `Choose from the list, or press j to open the first ${thing}.`), help);
    const button = (text, control, onclick, more = {}) => {
      const element = make("button", { onclick: () => inTurn(onclick), ...more }, text);
      return (element.dataset.control = control), element;
    };
    const mine = item.decisions?.findLast((entry) => entry.undoable && entry.label), settling = item.disputed;
    fields = verdictFields(drafts.get(keyOf(item)) ?? mine);
    if (fields.element) fields.element.oninput = () => drafts.set(keyOf(item), fields.read());
    const controls = make("div", { className: "verdict" },
      item.held_by && make("p", { className: "notice" }, make("bdi", {}, item.held_by), " has this open."),
      settling && make("p", { className: "notice" }, "Reviewers disagree: ", item.decisions.filter((entry) => entry.label && !entry.undone).map((entry, n) => [n ? ", " : "", make("bdi", {}, entry.reviewer), ` said ${entry.label}`]), ". ",
        ["risky", "safe"].map((label) => [button(`Settle as ${label}`, `settle-${label}`, () => judge(label, "settle")), " "])),
      ["risky", "safe"].map((label) => button(`Mark ${label}`, label, () => judge(label), { className: label, ariaPressed: String(item.verdict === label) })),
      item.undoable && button("Undo", "undo", () => judge(null)),
      DATA.live && !item.asked && !settling && button("Second opinion", "ask", () => judge(null, "ask")),
      fields.element);
    const steps = make("span", { className: "steps" }, button("Previous", "previous", () => move(-1)), button("Next", "next", () => move(1)), button("Close", "close", close));
    fill(aside, steps, panel(item, controls), help).scrollTop = isNew ? 0 : scrolled;
    const again = wasInside && aside.querySelector(`[data-control="${focused}"]`);
    if (writing) aside.querySelector(`input.${writing}`).focus();
    else if (again && (!isNew || ["next", "previous"].includes(focused))) again.focus({ preventScroll: true });
    else if (wasInside || (isNew && !document.activeElement.matches("input, select"))) aside.querySelector("h2").focus({ preventScroll: true });
  }

  function draw() {
    const filters = asked(), focused = byId(things).contains(document.activeElement) && [...byId(things).querySelectorAll("a, input, button")].indexOf(document.activeElement);
    const box = (some, ariaLabel) => make("input", {
      type: "checkbox", ariaLabel, checked: some.length > 0 && some.every((row) => selected.has(keyOf(row))),
      onclick: (event) => (event.stopPropagation(), select(some, event.target.checked)),
    });
    const sortBy = (order) => inTurn(() => change({ order, reverse: filters.order === order && !filters.reverse && "true" }));
    const ascending = (filters.order === "user_id") !== Boolean(filters.reverse);
    fill(byId(things).tHead, make("tr", {},
      make("th", {}, box(rows, "Select all shown")),
      columns.map(({ key, name, roomy }) => make("th", {
        scope: "col", className: roomy ? "roomy" : "", ariaSort: filters.order === key ? (ascending ? "ascending" : "descending") : null,
      }, orders[key] ? link(name, () => sortBy(key)) : name)),
      make("th", { scope: "col" }, "Verdict")));
    fill(byId(things).tBodies[0], rows.map((row) => {
      const isOpen = current && keyOf(row) === keyOf(current), address = href(view, { ...params(), ...opening(row) });
      const onclick = (event) => event.ctrlKey || event.metaKey || (event.preventDefault(), inTurn(() => ((batch = null), change(opening(row)))));
      return make("tr", { className: isOpen ? "current" : "", ariaCurrent: isOpen ? "true" : null, onclick },
        make("td", {}, box([row], `Select ${row.name ?? row.user_id}`)),
        columns.map(({ cell, roomy }) => make("td", { className: roomy ? "roomy" : "" }, cell(row, address))),
        make("td", { className: row.verdict || "" }, verdictOf(row)));
    }));
    if (focused !== false) byId(things).querySelectorAll("a, input, button")[focused]?.focus({ preventScroll: true });
    own("shown").textContent = selected.size ? `Mark ${whole(selected.size)} selected as` : batch?.message ?? counted(total, thing);
    own("bulk-actions").hidden = !selected.size && !batch?.subjects.length;
    own("bulk-risky").hidden = own("bulk-safe").hidden = own("bulk-fields").hidden = !selected.size;
    own("more").hidden = total <= filters.limit || filters.limit >= 5000;
  }

  function select(some, on) {
    some.forEach((row) => (on ? selected.set(keyOf(row), row) : selected.delete(keyOf(row))));
    batch = null;
    draw();
  }

  async function close() {
    const line = at();
    await change(opening({}));
    byId(things).tBodies[0].rows[line]?.querySelector("a")?.focus();
  }

  // In the app, whatever a colleague has open or has just decided is passed over.
  async function move(step) {
    for (batch = null; ;) {
      if (step > 0 && at() === rows.length - 1 && total > 0) await (DATA.live && asked().show === "open" ? refreshBelow(true) : total > rows.length && showMore());
      const row = rows[Math.max(at() + step, 0)];
      if (!row) return say("This is the end of the list.");
      const item = await fetchOne(row, isWholeQueue());
      if (DATA.live && step > 0 && asked().show === "open" && (item.held_by || (!item.open && !row.mine))) {
        rows = rows.filter((other) => other !== row);
        continue;
      }
      const wasOpen = Boolean(current);
      showPanel(item, true);
      if (DATA.live && asked().show === "open") rows = rows.slice(Math.max(at() - PAGE, 0));
      await change(opening(row), wasOpen);
      return byId(things).querySelector("tr.current")?.scrollIntoView({ block: "nearest" });
    }
  }

  const showMore = () => change({ limit: Math.min(asked().limit + 5 * PAGE, 5000) }, true);

  // The open row, those above it and those ticked stay where they are. The rest are ranked anew.
  async function refreshBelow(atEnd) {
    const load = ++loads, filters = asked();
    const fresh = await fetch({ ...filters, limit: Math.min(filters.limit + (atEnd ? rows.length : 0), 5000) });
    if (load !== loads) return;
    const kept = rows.slice(0, Math.max(at(), rows.findLastIndex((row) => selected.has(keyOf(row)) || (batch && row.mine))) + 1), keys = new Set(kept.map(keyOf));
    (rows = [...kept, ...fresh.rows.filter((row) => !keys.has(keyOf(row)))]), (total = fresh.total);
    draw();
  }

  async function send(click) {
    const result = await source.judge(click), changed = new Map(result.changed.map((row) => [keyOf(row), row]));
    if (click.label && !click.bulk) for (const key of changed.keys()) drafts.delete(key);
    rows = rows.map((row) => (changed.has(keyOf(row)) ? { ...row, ...changed.get(keyOf(row)), returned: false, mine: true } : row));
    if (current) showPanel(await fetchOne(current, false), false);
    source.ranked?.().then(() => inTurn(refreshBelow), () => {});
    return result;
  }

  // Without a label, the latest verdict is undone.
  async function judge(label, action = label ? "verdict" : "undo") {
    if (!current || current.missing) return;
    batch = null;
    if (action === "undo" && !current.undoable) return say(`You have no verdict on this ${thing} to undo.`);
    await send({ action, subjects: [subjectOf(current)], label: label ?? "", ...fields.read() });
    say({ verdict: `Marked ${label}.`, settle: `Settled as ${label}.`, ask: "A colleague will be asked.", undo: "Undone." }[action]);
    draw();
  }

  async function judgeSelected(label) {
    const result = await send({ action: "verdict", bulk: true, subjects: [...selected.values()].map(subjectOf), label, ...bulkFields.read() });
    const rest = result.kept ? ` ${whole(result.kept)} kept an earlier verdict or label: open one to change it.` : "";
    endBulk({ name: result.batch, subjects: result.changed.map(subjectOf), message: `Marked ${whole(result.changed.length)} as ${label}.${rest}` });
  }

  async function undoSelected() {
    await send({ action: "undo", batch: batch?.name, subjects: batch?.subjects ?? [...selected.values()].map(subjectOf) });
    endBulk(null);
  }

  function endBulk(given) {
    selected.clear();
    batch = given;
    draw();
  }

  // What is typed closes the panel, unless its account is still listed.
  async function search(opens) {
    clearTimeout(typing), (typing = null);
    const q = own("search").value, wanted = q.trim().toLowerCase().replace(/^@/, "");
    if (q !== (params().q ?? "")) await change({ q, limit: null }, Boolean(params().q));
    if (opens && things === "accounts" && wanted) {
      // Only a whole id or name opens an account: one that merely matches may be somebody else.
      const alike = rows.filter((row) => [row.user_id, row.name].some((name) => name?.toLowerCase().replace(/^@/, "") === wanted));
      await change(opening(rows[0]?.user_id === q.trim() ? rows[0] : alike.length === 1 ? alike[0] : {}), true);
    } else if (current && at() < 0) await change(opening({}), true);
  }

  // A note's letters must never count as keys, even while the account that it is for is still loading.
  function writeNote() {
    const typed = (waiting = { text: "" });
    inTurn(() => {
      const note = aside.querySelector("input.note");
      if (!note) return;
      note.value += typed.text;
      drafts.set(keyOf(current), fields.read());
      if (waiting === typed) (waiting = null), note.focus();
    });
  }

  function typeAhead(key) {
    if (["Enter", "Escape", "Tab"].includes(key)) waiting = null;
    else if (key === "Backspace") waiting.text = waiting.text.slice(0, -1);
    else if ([...key].length === 1) waiting.text += key;
  }

  function press(event) {
    if (here().view !== view || event.ctrlKey || event.metaKey || event.altKey) return;
    if (waiting) return event.preventDefault(), typeAhead(event.key);
    if (event.target.matches("select, input:not([type=checkbox])")) {
      if (!["Escape", "Enter"].includes(event.key)) return;
      if (event.target === own("search")) event.preventDefault(), searchNow(event.key === "Enter");
      return event.target.blur();
    }
    if (event.key === "/") return event.preventDefault(), own("search").focus(), own("search").select();
    if (event.key === "n" && DATA.live) return event.preventDefault(), writeNote();
    const mark = (label) => () => (selected.size ? judgeSelected(label) : judge(label));
    const action = {
      j: () => move(1), k: () => move(-1), r: mark("risky"), s: mark("safe"), Escape: () => current && close(),
      u: () => (selected.size || batch ? undoSelected() : judge(null)),
      x: () => at() >= 0 && select([rows[at()]], !selected.has(keyOf(current))),
    }[event.key];
    if (action) event.preventDefault();
    if (action && !event.repeat) inTurn(action);
  }

  const searchNow = (opens) => (clearTimeout(typing), inTurn(() => search(opens)));
  const terms = (row) => row.terms.slice(0, 3).join(", ");
  fillSelect(own("community"), [["", "All"], ...(DATA.communities ?? []).map((row) => [row.community, [row.community, terms(row)].filter(Boolean).join(": ")])]);
  fillSelect(own("harm"), [["", "Any"], ...HARMS.map((harm) => [harm, harm])]);
  fillSelect(own("order"), Object.entries(orders).map(([key, [name]]) => [key, name]));
  fillSelect(own("show"), Object.entries(shows).map(([key, [name]]) => [key, name]));
  for (const [name, id] of Object.entries(FILTERS).slice(1)) {
    own(id).onchange = ({ target: { value } }) => inTurn(() => change({ [name]: value, reverse: null, limit: null, ...opening({}) }));
  }
  own("search").oninput = () => (DATA.live ? (clearTimeout(typing), (typing = setTimeout(searchNow, 250))) : searchNow());
  own("filters-toggle").onclick = ({ target }) => (target.ariaExpanded = String(own("filters").classList.toggle("open")));
  for (const label of ["risky", "safe"]) own(`bulk-${label}`).onclick = () => inTurn(() => judgeSelected(label));
  own("bulk-clear").onclick = () => inTurn(undoSelected);
  own("more").onclick = () => inTurn(showMore);
  fill(own("bulk-fields"), bulkFields.element);
  document.addEventListener("keydown", press);
  document.addEventListener("pointerdown", () => (waiting = null));
  VIEWS[view] = () => inTurn(render);
  return { reload: () => inTurn(() => ((listed = null), (current = null), here().view === view && render())) };
}
