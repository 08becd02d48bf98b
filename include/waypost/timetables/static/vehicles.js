// The vehicles of a timetable, on its routes.
import { complain, request } from "./messages.js";
import { ProblemMap } from "./problem_map.js";

const SECONDS = 5;
// Plotly reads a label as markup.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

class VehicleMap extends ProblemMap {
  vehicles = [];

  traces() {
    const [lines, empty] = super.traces();
    const of = (name) => this.vehicles.map((one) => one[name]);
    const text = this.vehicles.map((one) => plain([one.route_short_name ?? one.route_id, one.headsign, one.label ?? one.vehicle_id].filter(Boolean).join(" · ")));
    const dots = { lon: of("lon"), lat: of("lat"), text, hoverinfo: "text", marker: { size: 11, color: this.colour("accent") } };
    return [lines, { ...empty, ...(this.vehicles.length ? dots : {}) }];
  }
}

const element = document.getElementById("map");
const get = async (url) => (await request(url)).json();

async function follow(map) {
  try {
    if (!document.hidden) map.vehicles = (await get(element.dataset.from)).filter(({ lon }) => lon !== null);
    if (!map.moves) map.fit(...["lon", "lat"].map((axis) => map.vehicles.map((one) => one[axis])));
    await map.draw();
    element.dataset.vehicles = map.vehicles.length;
  } catch {
    // The page itself says when it is no longer up to date.
    map.vehicles = [];
  }
  setTimeout(follow, 1000 * SECONDS, map);
}

if (element) {
  const map = new VehicleMap(element, () => {}, complain);
  await map.showLines(await get(element.dataset.lines));
  follow(map);
}
