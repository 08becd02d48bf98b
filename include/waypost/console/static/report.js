// The report of `waypost match`. It is inlined after problem_map.js, since a page on disk cannot import.

const STEP = 200;
const FIELDS = ["type", "priority", "name", "text", "stop", "osm", "lon", "lat", "osmLon", "osmLat"];
const [filters, list, entry, more] = ["#filters", "#list ol", "#entry", "#more"].map((one) => document.querySelector(one));
const rows = JSON.parse(document.getElementById("data").textContent).map((cells, nth) => ({
  id: nth + 1,
  ...Object.fromEntries(FIELDS.map((field, place) => [field, cells[place]])),
}));
const map = new ProblemMap(document.getElementById("map"), (id) => show(rows[id - 1], false), (text) => (entry.textContent = text));
let chosen = [];

function show(row, goThere) {
  entry.querySelector("b").textContent = [row.name, row.stop].filter(Boolean).join(" · ");
  entry.querySelector("span").textContent = row.text;
  const href = `https://www.openstreetmap.org/${row.osm ?? `#map=19/${row.lat}/${row.lon}`}`;
  Object.assign(entry.querySelector("a"), { href, hidden: false });
  map.select([row.stop || row.osmLon === null ? [row.lon, row.lat] : [null, null], [row.osmLon, row.osmLat]], goThere);
}

function listMore() {
  for (const row of chosen.slice(list.children.length, list.children.length + STEP)) {
    const item = document.getElementById("row").content.cloneNode(true);
    item.querySelector("i").classList.add(`p${row.priority}`);
    item.querySelector("b").textContent = row.name ?? "Unnamed";
    item.querySelector(".muted").textContent = row.text;
    item.querySelector("button").onclick = () => show(row, true);
    list.append(item);
  }
  more.disabled = list.children.length >= chosen.length;
}

function filter() {
  const [type, text] = [filters.type.value, filters.q.value.trim().toLowerCase()];
  const isWanted = (row) => (type ? row.type === type : row.type !== "match");
  chosen = rows.filter((row) => isWanted(row) && `${row.name} ${row.stop} ${row.osm}`.toLowerCase().includes(text));
  document.getElementById("total").textContent = chosen.length.toLocaleString("en");
  list.replaceChildren();
  listMore();
  const points = {};
  for (const { id, priority, lon, lat } of chosen) {
    const group = (points[priority] ??= { entry: [], lon: [], lat: [] });
    group.entry.push(id), group.lon.push(lon * 1e6), group.lat.push(lat * 1e6);
  }
  map.showPoints(points);
}

filters.onsubmit = (event) => event.preventDefault();
filters.oninput = filter;
more.onclick = listMore;
const links = rows.filter((row) => row.type === "match").map((row) => [[row.lon, row.lat], [row.osmLon, row.osmLat]]);
map.showLines({ type: "MultiLineString", coordinates: links });
filter();
