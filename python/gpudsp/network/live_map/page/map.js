// SPDX-License-Identifier: GPL-3.0-or-later
// The live map. Names come from files and from the network, so they enter the page only through
// element(): Leaflet takes any string that it is given for HTML.
"use strict";

const POLL_MILLISECONDS = 1000;
const QUIET_SECONDS = 30;
const BUSY_SECONDS = 5;
const MOST_LABELLED = 20;
const METRES_A_DEGREE = 111195;
const UNKNOWN = "–";

const byId = (id) => document.getElementById(id);
const isKnown = (value) => value !== null && value !== undefined;

function element(kind, text = "", className = "") {
  return Object.assign(document.createElement(kind), { textContent: text, className });
}

async function fetched(path) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), 30000);
  try {
    return await (await fetch(path, { signal: abort.signal })).json();
  } finally {
    clearTimeout(timer);
  }
}

// Numbers as text

const shown = (value, format) => (isKnown(value) ? format(value) : UNKNOWN);
const metres = (m) => (m < 1000 ? `${m.toFixed(m < 10 ? 1 : 0)} m` : `${(m / 1000).toFixed(1)} km`);

function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"], [1e-6, "µs"]];
  const [size, unit] = units.find(([size]) => Math.abs(seconds) >= size) ?? [1e-9, "ns"];
  return seconds ? `${Number((seconds / size).toPrecision(3))} ${unit}` : "0 s";
}

function utc(seconds) {
  const date = new Date(seconds * 1000);
  return isNaN(date) ? UNKNOWN : date.toISOString().slice(0, -5).replace("T", " ");
}

function anyValue(key, value) {
  const isAngle = /(latitude|longitude)$/.test(key);
  if (typeof value !== "number" || Number.isInteger(value)) return String(value);
  return String(Number(isAngle ? value.toFixed(6) : value.toPrecision(4)));
}

// The ground: tiles in degrees, or a grid in metres

class Ground {
  constructor(tiles) {
    this.inDegrees = Boolean(tiles);
    const scale = tiles ? { minZoom: 0, maxZoom: 22 } : { crs: L.CRS.Simple, minZoom: -14, maxZoom: 5 };
    this.map = L.map("map", { ...scale, zoomSnap: tiles ? 1 : 0.25, attributionControl: false });
    L.control.scale({ imperial: false }).addTo(this.map);
    this.credit = element("span", tiles?.credit);
    const corner = L.control({ position: "bottomright" });
    corner.onAdd = () => Object.assign(this.credit, { className: "leaflet-control-attribution" });
    corner.addTo(this.map);
    if (tiles) {
      const [least, most] = tiles.zooms;
      // Far out, a folder's smallest scale would take millions of tiles.
      const zooms = { minZoom: least - 2, minNativeZoom: least, maxNativeZoom: most, maxZoom: 22 };
      L.tileLayer(tiles.url, zooms).addTo(this.map);
    } else {
      this.map.createPane("grid").style.zIndex = 300;
      const style = { pane: "grid", color: "#dcdcd6", weight: 1, interactive: false };
      this.grid = L.polyline([], style).addTo(this.map);
      this.map.on("moveend", () => this.drawGrid());
    }
  }

  drawGrid() {
    const box = this.map.getBounds().pad(0.5);
    const [south, west, north, east] = [box.getSouth(), box.getWest(), box.getNorth(), box.getEast()];
    const step = 10 ** Math.ceil(Math.log10(30 / 2 ** this.map.getZoom()));
    const lines = [];
    for (let y = Math.ceil(south / step) * step; y < north; y += step) lines.push([[y, west], [y, east]]);
    for (let x = Math.ceil(west / step) * step; x < east; x += step) lines.push([[south, x], [north, x]]);
    this.grid.setLatLngs(lines);
    this.credit.textContent = `Grid of ${step < 1000 ? `${step} m` : `${step / 1000} km`}, north up`;
  }

  outline([y, x], [major, minor, azimuth]) {
    const unit = this.inDegrees ? METRES_A_DEGREE : 1;
    const squeeze = this.inDegrees ? Math.cos((y * Math.PI) / 180) : 1;
    const [sin, cos] = [Math.sin, Math.cos].map((f) => f((azimuth * Math.PI) / 180));
    return Array.from({ length: 48 }, (_, i) => {
      const along = major * Math.cos((i * Math.PI) / 24);
      const across = minor * Math.sin((i * Math.PI) / 24);
      const [north, east] = [along * cos - across * sin, along * sin + across * cos];
      return [y + north / unit, x + east / unit / squeeze];
    });
  }
}

function label(layer, name, permanent) {
  const options = { permanent, direction: "top", offset: [0, -2], className: "name" };
  return layer.unbindTooltip().bindTooltip(element("span", name), options);
}

// Tags

function colourOf(code) {
  let hash = 0;
  for (const letter of code) hash = (hash * 31 + letter.codePointAt(0)) % 100003;
  return `hsl(${Math.round(hash * 137.508) % 360}, 70%, 38%)`;
}

class Tag {
  constructor(code, ground, choose) {
    Object.assign(this, { code, ground, places: [], colour: colourOf(code) });
    const color = this.colour;
    this.line = L.polyline([], { color, weight: 1.5, smoothFactor: 0.3, className: "track" });
    this.raw = L.polyline([], { color, weight: 1, dashArray: "1 4", className: "raw" });
    const area = { color, weight: 1, smoothFactor: 0, interactive: false };
    this.ellipse = L.polygon([], { ...area, className: "ellipse" });
    this.earlier = L.polygon([], { ...area, opacity: 0.4, fill: false, className: "earlier" });
    this.dot = L.circleMarker([0, 0], { color, radius: 4, weight: 1.5, className: "place" });
    this.layers = L.featureGroup([this.line, this.raw, this.ellipse, this.earlier]).addTo(ground.map);
    this.layers.on("click", choose);
    this.row = element("tr");
    this.row.style.setProperty("--colour", color);
    this.row.addEventListener("click", choose);
  }

  add(latest, places, most) {
    const named = places.map(([at, ellipse, ok, smoothed]) => ({ at, ellipse, ok, smoothed }));
    this.latest = latest;
    this.places = this.places.concat(named).slice(-most);
  }

  /// The smoothed track, or if the records have none, the good places.
  track() {
    const smoothed = this.places.map((place) => place.smoothed).filter(isKnown);
    return smoothed.length ? smoothed : this.places.filter((p) => p.ok).map((p) => p.at);
  }

  draw(isChosen) {
    const placed = this.places.filter((place) => place.at);
    const outlines = (places) =>
      places.filter((p) => p.ellipse).map((p) => [this.ground.outline(p.at, p.ellipse)]);
    const track = this.track();
    const raw = placed.map((place) => place.at);
    this.line.setLatLngs(track);
    this.raw.setLatLngs(isChosen ? raw : [...track.slice(-1), ...raw.slice(-1)]);
    this.line.getElement().classList.toggle("chosen", isChosen);
    this.earlier.setLatLngs(isChosen ? outlines(placed.slice(0, -1)) : []);
    const last = placed[placed.length - 1];
    if (last) {
      // The ellipse of a doubtful place can cover the whole site.
      const style = { dashArray: last.ok ? null : "3 4", fillOpacity: last.ok ? 0.2 : 0 };
      this.ellipse.setLatLngs(outlines([last])).setStyle(style);
      this.dot.setLatLng(last.at).setStyle({ fillOpacity: last.ok ? 1 : 0 }).addTo(this.layers);
    }
    const fix = this.latest;
    const cells = [
      fix.code,
      utc(fix.time_seconds).slice(-14),
      fix.status,
      shown(fix.semi_major, metres),
      shown(fix.speed, (speed) => `${speed.toFixed(1)} m/s`),
    ];
    fill(this.row, cells);
    this.row.className = `${fix.status === "ok" ? "" : "doubtful"} ${isChosen ? "chosen" : ""}`;
  }

  setLabelled(always) {
    if (always !== this.labelled) label(this.dot, this.code, always);
    this.labelled = always;
  }

  remove() {
    this.layers.remove();
    this.row.remove();
  }
}

/// Keeps the cells that are there, so that a click which spans an update is not lost.
function fill(row, cells) {
  cells.forEach((text, i) => {
    const cell = row.cells[i] ?? row.insertCell();
    if (cell.textContent !== text) cell.textContent = text;
  });
}

// Stations

/// A class and a remark.
function conditionOf(station) {
  if (station.fault) return ["bad", station.fault];
  if (!isKnown(station.last_heard)) return ["doubtful", "nothing has come yet"];
  if (station.last_heard > QUIET_SECONDS) return ["bad", `silent since ${utc(station.last_time)} UTC`];
  if (station.backlog) return ["", "its log has more, which is read in turn"];
  return ["", station.skipped ? `lines or replies skipped: ${station.skipped}` : ""];
}

function stationCells(station) {
  const tally = station.tally ?? {};
  const residual = (scatter) => duration(Math.hypot(scatter, tally.timing_bias));
  const tried = tally.synchronised + tally.unsynchronised;
  return [
    station.name,
    shown(station.last_heard, (seconds) => `${duration(Math.round(seconds))} ago`),
    shown(station.rate, String),
    tally.synchronised ? shown(tally.timing_error, residual) : UNKNOWN,
    tally.synchronised || tally.shared_beacons ? duration(tally.clock_offset) : UNKNOWN,
    tried ? `${Math.floor((100 * tally.synchronised) / tried)}%` : UNKNOWN,
  ];
}

// The page

class Page {
  constructor(site) {
    Object.assign(this, { site, serial: 0, stations: [], tags: new Map(), markers: new Map() });
    this.ground = new Ground(site.tiles);
    this.fit();
    for (const { name, place } of site.beacons) this.mark(name, place, "◆");
    for (const { name, place } of site.stations) {
      const marker = this.mark(name, place, "▲").on("click", () => this.choose("station", name));
      this.markers.set(name, marker);
    }
    byId("fit").addEventListener("click", () => this.fit());
    window.addEventListener("hashchange", () => this.readChoice());
    this.readChoice();
  }

  mark(name, place, sign) {
    const icon = L.divIcon({ html: element("span", sign), className: "fixed", iconSize: [20, 20] });
    return label(L.marker(place, { icon }), name, true).addTo(this.ground.map);
  }

  fit() {
    const fixed = [...this.site.stations, ...this.site.beacons].map((each) => each.place);
    const tracks = [...this.tags.values()].flatMap((tag) => tag.track());
    this.ground.map.fitBounds(fixed.concat(tracks), { padding: [45, 45], animate: false });
  }

  /// The choice stands in the URL, as #tag=CODE or #station=NAME, so that it can be bookmarked.
  choose(kind, name) {
    location.hash = this.choice.get(kind) === name ? "" : new URLSearchParams([[kind, name]]);
  }

  readChoice() {
    const before = this.tags.get(this.choice?.get("tag"));
    this.choice = new URLSearchParams(location.hash.slice(1));
    before?.draw(false);
    this.isFocused = false;
    this.drawChoice();
  }

  drawChoice() {
    const tag = this.tags.get(this.choice.get("tag"));
    const station = this.stations.find((each) => each.name === this.choice.get("station"));
    const { tally, ...others } = station ?? {};
    const fields = Object.entries(tag?.latest ?? { ...others, ...tally });
    byId("chosen").hidden = !fields.length;
    byId("chosen-name").textContent = tag?.code ?? station?.name ?? "";
    const stated = fields.filter(([key, value]) => isKnown(value) && value !== "" && key !== "code" && key !== "name");
    byId("chosen-fields").replaceChildren(
      ...stated.flatMap(([key, value]) => [element("dt", key), element("dd", anyValue(key, value))]),
    );
    tag?.draw(true);
    if (tag?.layers.hasLayer(tag.dot) && !this.isFocused) {
      const box = L.latLngBounds([tag.dot.getLatLng(), ...tag.track()]);
      const maxZoom = this.ground.inDegrees ? 19 : 2;
      this.ground.map.fitBounds(box, { padding: [80, 80], maxZoom, animate: false });
      this.isFocused = true;
    }
  }

  update(news) {
    const count = this.tags.size;
    for (const { latest, places } of news.tags) {
      const code = latest.code;
      const tag = this.tags.get(code) ?? new Tag(code, this.ground, () => this.choose("tag", code));
      this.tags.delete(code);
      this.tags.set(code, tag);
      tag.add(latest, places, this.site.most_places);
      tag.draw(false);
    }
    if (this.tags.size !== count) this.listTags();
    this.serial = news.serial;
    this.stations = news.stations;
    this.drawStations();
    this.drawChoice();
  }

  listTags() {
    for (const [code, tag] of this.tags) {
      if (this.tags.size <= this.site.most_tags) break;
      tag.remove();
      this.tags.delete(code);
    }
    const order = new Intl.Collator(undefined, { numeric: true }).compare;
    const tags = [...this.tags.values()].sort((a, b) => order(a.code, b.code));
    tags.forEach((tag) => tag.setLabelled(tags.length <= MOST_LABELLED));
    byId("tags").replaceChildren(...tags.map((tag) => tag.row));
    byId("tag-count").textContent = tags.length;
  }

  drawStations() {
    const body = byId("stations");
    while (body.rows.length > 2 * this.stations.length) body.deleteRow(-1);
    this.stations.forEach((station, i) => {
      const [row, note] = [2 * i, 2 * i + 1].map((at) => body.rows[at] ?? body.insertRow());
      const [condition, remark] = conditionOf(station);
      fill(row, stationCells(station));
      fill(note, [remark]);
      Object.assign(row, { className: condition, onclick: () => this.choose("station", station.name) });
      Object.assign(note, { className: `note ${condition}`, hidden: !remark });
      note.cells[0].colSpan = row.cells.length;
      const sign = this.markers.get(station.name)?.getElement().firstChild;
      if (sign) sign.className = condition;
    });
  }
}

function setConnection(text, isBad) {
  Object.assign(byId("connection"), { textContent: text, className: isBad ? "bad" : "" });
}

async function follow() {
  let page;
  for (;;) {
    const answer = await fetched(page ? `news?after=${page.serial}` : "site").catch(() => null);
    if (!answer) {
      setConnection("The locator does not answer", true);
    } else if (!page) {
      page = new Page(answer);
      continue;
    } else if (answer.run !== page.site.run) {
      return location.reload();
    } else {
      page.update(answer);
      const isBusy = answer.stalled > BUSY_SECONDS;
      setConnection(isBusy ? `The locator has stood still for ${duration(answer.stalled)}` : "Live", isBusy);
    }
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
  }
}

follow().catch((fault) => setConnection(`The page has failed: ${fault}`, true));
