// Verdicts live in the browser's storage, under the dataset's name, and are downloaded as a file.
const verdicts = (() => {
  const dataset = document.querySelector("header").dataset.dataset;
  const GIVEN = `riskweave-verdicts-1-${dataset}`, WITHDRAWN = `riskweave-withdrawn-1-${dataset}`;
  // Each user's verdict: {label, time, bulk, unsaved, earlier}, where `earlier` is the one it replaced.
  let given = new Map();
  // Verdicts that were undone after a download: {user, time, unsaved}. Every later file cancels them.
  let withdrawn = [];

  function withStorage(action) {
    try {
      action();
    } catch {
      byId("unsaved").hidden = false;
    }
  }

  function load() {
    const read = (key) => JSON.parse(localStorage.getItem(key) ?? "[]");
    // Once storage has failed, memory holds verdicts that it lacks.
    if (byId("unsaved").hidden) withStorage(() => ([given, withdrawn] = [new Map(read(GIVEN)), read(WITHDRAWN)]));
    count();
  }

  function change(action) {
    load(); // another tab may have changed some
    const result = action();
    withStorage(() => {
      localStorage.setItem(WITHDRAWN, JSON.stringify(withdrawn));
      localStorage.setItem(GIVEN, JSON.stringify([...given]));
    });
    count();
    return result;
  }

  function count() {
    const anything = given.size + withdrawn.length > 0;
    byId("download").textContent = `Download verdicts (${whole(given.size)})`;
    byId("download").disabled = !anything;
    byId("download").classList.toggle("primary", anything);
    byId("withdrawn").hidden = !withdrawn.some(({ unsaved }) => unsaved);
  }

  const mark = (user, label) => change(() => {
    const earlier = given.get(user);
    if (earlier?.label !== label) given.set(user, { label, time: new Date().toISOString(), unsaved: true, earlier });
  });

  // Marks those of `users` who have no verdict yet, and returns them.
  const markMany = (users, label) => change(() => {
    const time = new Date().toISOString(), marked = users.filter((user) => !given.has(user));
    for (const user of marked) given.set(user, { label, time, unsaved: true, bulk: true });
    return marked;
  });

  // If any of `users` were marked in bulk, only the latest such batch is undone.
  const undo = (users) => change(() => {
    const marked = users.filter((user) => given.has(user)), inBulk = marked.filter((user) => given.get(user).bulk);
    const latest = inBulk.map((user) => given.get(user).time).sort().at(-1);
    for (const user of latest ? inBulk.filter((user) => given.get(user).time === latest) : marked) {
      const { time, unsaved, earlier } = given.get(user);
      if (!unsaved) withdrawn.push({ user, time, unsaved: true });
      earlier ? given.set(user, earlier) : given.delete(user);
    }
  });

  const download = () => change(() => {
    // An apostrophe keeps a spreadsheet from running an id as a formula. riskweave removes it.
    const cell = (text) => `"${text.replace(/^[=+@'-]/, "'$&").replaceAll('"', '""')}"`;
    const rows = [
      ...[...given].map(([user, { label, time }]) => `${cell(user)},${label},${time}\n`),
      ...withdrawn.map(({ user, time }) => `${cell(user)},,${time}\n`),
    ];
    const file = new Blob(["\ufeffuser_id,label,reviewed_at\n", ...rows], { type: "text/csv" });
    const stamp = new Date().toISOString().replace(/\D/g, "");
    make("a", { href: URL.createObjectURL(file), download: `verdicts-${stamp}.csv` }).click();
    for (const entry of [...given.values(), ...withdrawn]) delete entry.unsaved;
  });

  byId("download").onclick = download;
  byId("download").title = "Put this file in the dataset's folder, and the next run learns from it";
  load();
  return { mark, markMany, undo, load, of: (user) => given.get(user)?.label };
})();
