// Draws the problems with plotly.js, on WebGL. Without a basemap it asks no other server for anything.

const HAS_WEBGL = Boolean(document.createElement("canvas").getContext("webgl2"));
const TILE_PIXELS = 512;

export class ProblemMap {
  points = {};
  lines = [];
  ends = [];
  view = { center: { lon: 0, lat: 0 }, zoom: 1 };
  moves = 0;
  drawn = Promise.resolve();

  constructor(element, onPick, onError) {
    Object.assign(this, { element, onPick, onError });
    if (!HAS_WEBGL) element.textContent = "The map needs WebGL, which this browser has switched off.";
    addEventListener("themechange", () => this.draw());
    new ResizeObserver(() => element.data && Plotly.Plots.resize(element)).observe(element);
  }

  showPoints(byPriority, goThere = true) {
    for (const group of Object.values(byPriority)) {
      for (const axis of ["lon", "lat"]) group[axis] = group[axis].map((millionths) => millionths / 1e6);
    }
    this.points = byPriority;
    const all = (axis) => Object.values(byPriority).flatMap((group) => group[axis]);
    if (goThere) this.fit(all("lon"), all("lat"));
    return this.draw();
  }

  showLines({ type, coordinates }) {
    this.lines = (type === "LineString" ? [coordinates] : coordinates).flatMap((line) => [...line, [null, null]]);
    return this.draw();
  }

  select([official, mapped], goThere) {
    this.ends = [[...official, this.element.dataset.side], [...mapped, "OSM"]].filter(([lon]) => lon !== null);
    if (goThere) this.fit(this.ends.map(([lon]) => lon), this.ends.map(([, lat]) => lat));
    return this.draw();
  }

  fit(lons, lats) {
    if (!lons.length) return;
    const range = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    const [[west, east], [south, north]] = [range(lons), range(lats)];
    const center = { lon: (west + east) / 2, lat: (south + north) / 2 };
    const tall = (north - south) / Math.cos((center.lat * Math.PI) / 180);
    const zoomFor = (pixels, degrees) => Math.log2((0.8 * pixels * 360) / TILE_PIXELS / degrees);
    const zoom = Math.min(17, zoomFor(this.element.clientWidth, east - west), zoomFor(this.element.clientHeight, tall));
    this.view = { center, zoom };
    this.moves += 1;
  }

  // The theme's colours are written with light-dark(), which only an element can resolve.
  colour(name) {
    this.element.style.borderColor = `var(--${name})`;
    return getComputedStyle(this.element).borderColor;
  }

  traces() {
    const line = (points, more) => ({ lon: points.map(([lon]) => lon), lat: points.map(([, lat]) => lat), ...more });
    const ink = this.colour("text");
    return [
      line(this.lines, { mode: "lines", hoverinfo: "skip", line: { width: 1, color: this.colour("muted") } }),
      line(this.ends, {
        mode: this.ends.length > 1 ? "lines+markers" : "markers",
        hoverinfo: "text",
        text: this.ends.map(([, , side]) => side),
        line: { width: 2, color: ink },
        marker: { size: 15, color: this.ends.map(([, , side]) => (side === "OSM" ? this.colour("accent") : ink)) },
      }),
      ...[3, 2, 1].map((priority) => {
        const { lon = [], lat = [], entry = [] } = this.points[priority] ?? {};
        const marker = { size: lon.length > 3000 ? 5 : 8, color: this.colour(`p${priority}`) };
        return { lon, lat, customdata: entry, mode: "markers", hoverinfo: "none", marker };
      }),
    ].map((trace) => ({ type: "scattermap", visible: trace.lon.length > 0, ...trace }));
  }

  style() {
    // A style must have sources, and plotly drops an empty object.
    const style = { version: 8, sources: { none: { type: "geojson", data: { type: "MultiPoint", coordinates: [] } } }, layers: [] };
    style.layers.push({ id: "ground", type: "background", paint: { "background-color": this.colour("ground") } });
    if (this.element.dataset.basemap) {
      style.sources.basemap = { type: "raster", tiles: [this.element.dataset.basemap], tileSize: 256, maxzoom: 19 };
      style.layers.push({ id: "basemap", type: "raster", source: "basemap" });
    }
    return style;
  }

  // One drawing at a time: plotly loses traces that change while a style loads.
  draw() {
    if (!HAS_WEBGL) return this.drawn;
    return (this.drawn = this.drawn.then(async () => {
      const isFirst = !this.element.data;
      const map = { style: this.style(), ...structuredClone(this.view) };
      const layout = { map, uirevision: this.moves, showlegend: false, margin: { t: 0, r: 0, b: 0, l: 0 }, paper_bgcolor: "rgba(0,0,0,0)" };
      await Plotly.react(this.element, this.traces(), layout, { displayModeBar: false, scrollZoom: true }).catch((error) => {
        // The points are drawn all the same.
        this.onError(this.element.dataset.basemap ? "The basemap could not be loaded." : error.message);
      });
      if (isFirst) this.element.on("plotly_click", ({ points: [point] }) => point.customdata && this.onPick(point.customdata));
      this.element.dataset.points = Object.values(this.points).reduce((sum, group) => sum + group.entry.length, 0);
    }));
  }
}
