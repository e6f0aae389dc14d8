"use strict";
const byId = (id) => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent);
const COLOURS = ["#2457a6", "#e08a00", "#1b8a5a", "#b3261e", "#7b52ab", "#00939c", "#8a5a3c", "#d4569b", "#7f8c00", "#4aa3e0", "#c9a227", "#3d4852"];
const HARMS = ["hate", "harassment", "threat", "spam"];
const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

// Children that are strings become text nodes, so users' text is never parsed.
function make(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const whole = (number) => (number == null ? "" : Math.round(number).toLocaleString("en"));
const fixed = (number, digits = 2) => (number == null ? "" : number.toFixed(digits));
const chance = (risk) => (risk > 0.995 ? ">0.99" : fixed(risk));
const counted = (number, thing) => `${whole(number)} ${thing}${number === 1 ? "" : "s"}`;
const when = (time) => time && make("time", { dateTime: time, title: "UTC" }, time.slice(0, 16).replace("T", " "));
const percent = (share) => `${Math.round(100 * share)}%`;
const tag = (text, kind = "") => make("span", { className: `tag ${kind}` }, text);
const quiet = (...text) => make("p", { className: "quiet" }, text);
const link = (text, onclick) => make("button", { className: "link", onclick }, make("bdi", {}, text));
// Plotly reads tags in its labels.
const plain = (text) => String(text).replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const axis = (text, more = {}) => ({ title: { text }, ...more });

// A column with a function in `keys` can be sorted by it.
function table(rows, columns, keys = {}) {
  if (!rows.length) return quiet("None.");
  const shown = Object.entries(columns).filter(([, cell]) => cell), body = make("tbody");
  const draw = (sorted) => fill(body, sorted.map((row) => make("tr", {}, shown.map(([, cell]) => make("td", {}, cell(row))))));
  const heads = shown.map(([name], at) => make("th", { scope: "col" }, !keys[name] ? name : link(name, () => {
    const sign = heads[at].ariaSort === "descending" ? 1 : -1, key = keys[name];
    heads.forEach((head) => (head.ariaSort = null));
    heads[at].ariaSort = sign > 0 ? "ascending" : "descending";
    draw([...rows].sort((a, b) => sign * compare(key(a), key(b))));
  })));
  return make("table", {}, make("thead", {}, make("tr", {}, heads)), draw(rows));
}

const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : (a ?? -1) - (b ?? -1));

function fillSelect(select, choices) {
  select.replaceChildren(...choices.map(([value, text]) => make("option", { value }, text)));
}

// The report holds Plotly. The app fetches it for its first chart.
const loadPlotly = () => window.Plotly || (loadPlotly.done ??= new Promise((onload) => document.head.append(make("script", { src: "plotly.js", onload }))));

async function chart(element, traces, layout = {}) {
  await loadPlotly();
  const grid = { automargin: true, gridcolor: "#eceff3", zeroline: false, fixedrange: true };
  return Plotly.react(element, traces, {
    height: 300,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: "system-ui, sans-serif", color: "#1c2430" },
    colorway: COLOURS,
    showlegend: false,
    legend: { orientation: "h", y: 1.02, yanchor: "bottom" },
    ...layout,
    xaxis: { ...grid, ...layout.xaxis },
    yaxis: { ...grid, ...layout.yaxis },
  }, { displayModeBar: false, responsive: true });
}
