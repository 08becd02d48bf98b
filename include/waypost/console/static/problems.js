// The problems page: its filters keep the list, the map and the downloads in step.

import { request, say } from "./actions.js";
import { ProblemMap } from "./problem_map.js";

const [filters, list, entry] = ["filters", "list", "entry"].map((id) => document.getElementById(id));
const base = filters.dataset.base;
const map = new ProblemMap(document.getElementById("map"), (id) => showEntry(id, false), (text) => say(text, true));
const pending = {};
const shown = { start: 0, entry: null };

const chosen = () => new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));

// A newer request of a kind cancels the one before, so that a slow answer cannot land last.
async function load(kind, path, more, use) {
  pending[kind]?.abort();
  const { signal } = (pending[kind] = new AbortController());
  const query = new URLSearchParams([...chosen(), ["generation", filters.dataset.generation], ...Object.entries(more)]);
  try {
    await use(await (await request(`${base}/${path}?${query}`, { signal })).text());
  } catch (error) {
    if (!signal.aborted) say(error.message, true);
  }
}

const showList = (start) => load("list", "list", { start: (shown.start = start) }, (html) => (list.innerHTML = html));
const showPoints = (goThere) => load("points", "points", {}, (json) => map.showPoints(JSON.parse(json), goThere));

function showEntry(id, goThere) {
  return load("entry", `entries/${id}`, {}, (html) => {
    entry.innerHTML = html;
    shown.entry = id;
    for (const row of list.querySelectorAll("[data-entry]")) row.ariaCurrent = row.dataset.entry === String(id);
    return map.select(JSON.parse(entry.querySelector("[data-ends]").dataset.ends), goThere);
  });
}

function pointDownloads() {
  for (const link of document.querySelectorAll("[data-download]")) link.search = chosen();
}

let typing;
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", (event) => {
  history.replaceState(null, "", `?${chosen()}`);
  pointDownloads();
  clearTimeout(typing);
  typing = setTimeout(() => [showList(0), showPoints()], event.target.type === "search" ? 250 : 0);
});

list.addEventListener("click", (event) => {
  const { start, entry: id } = event.target.closest("button")?.dataset ?? {};
  if (start) showList(start);
  if (id) showEntry(id, true);
});

entry.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-decide]");
  if (!button) return;
  const given = JSON.parse(button.dataset.body ?? "{}");
  for (const { name, value } of entry.querySelectorAll("input")) {
    if (value.trim() && (name === "note" || given.verdict === "set")) given[name] = value.trim();
  }
  button.disabled = true;
  try {
    const options = { method: "POST", body: JSON.stringify(given), headers: { "Content-Type": "application/json" } };
    say((await (await request(button.dataset.decide, options)).json()).detail);
    await Promise.all([showList(shown.start), showPoints(false)]);
    await showEntry(shown.entry, false);
  } catch (error) {
    say(error.message, true);
  }
  button.disabled = false;
});

// The form can be used before the map's library has loaded.
if (String(chosen()) !== location.search.slice(1)) showList(0);
pointDownloads();
showPoints();
load("border", "border", {}, (json) => map.showLines(JSON.parse(json)));
