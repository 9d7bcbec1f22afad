// Each chart gives a card, or null if the report has nothing for it.

const NARROW = 620, WIDE = 1280, TIME_LEFT = 130;

const causeColour = (cause) => `var(--${cause}, var(--wait))`;
const timedLayers = ({ report }) => (report.clock_hertz ? report.layers : []);

function causeLegend({ causes, report: { cycles, cycles_by_cause: parts } }) {
  const share = (cause) => (cycles ? ` ${shown((100 * parts[cause]) / cycles, "%")}` : "");
  return legend(causes.map((cause) => [cause + share(cause), causeColour(cause)]));
}

function causeBars(data) {
  const longest = largest(data.roofs.map((roof) => roof.seconds));
  return data.roofs.flatMap(({ chip, seconds, causes }) => [
    data.roofs.length > 1 ? `${chip}: ${shown(seconds, "s")}` : null,
    html("div", { class: "stack", style: `width:${(100 * seconds) / longest}%` },
      causes.map((cycles, i) => html("div", {
        title: `${data.causes[i]}: ${shown(cycles, "cycles")}`,
        style: `flex:${cycles};background:${causeColour(data.causes[i])}`,
      }))),
  ]);
}

function summary(data) {
  const { notes, host_layers: onHost = [] } = data.report;
  const lines = [...data.lines.filter(([label]) => label !== "causes"), ...notes.map((note) => ["note", note])];
  if (onHost.length) lines.push(["on the host", onHost.join(", ")]);
  return card("Summary", null, "points" in data.report,
    data.roofs.length ? [...causeBars(data), causeLegend(data)] : null,
    html("dl", { style: "margin-top:12px" },
      lines.flatMap(([label, text]) => [html("dt", {}, label), html("dd", {}, text)])));
}

function roofline(data) {
  const roofs = data.roofs.filter((roof) => roof.peak > 0 && roof.bandwidth > 0);
  const isOne = data.roofs.length === 1, { report } = data;
  const marks = [
    ...timedLayers(data).map((layer) => ({
      name: layer.name, macs: layer.macs, bytes: layer.dram_read_bytes + layer.dram_write_bytes,
      seconds: layer.cycles / report.clock_hertz, colour: causeColour(layer.limited_by),
      radius: 3 + 1.2 * Math.sqrt(Math.min(layer.share_percent, 30)),
    })),
    ...roofs.map((roof, i) => ({
      ...roof, name: isOne ? "the whole model" : roof.chip, radius: isOne ? 4 : 7,
      colour: isOne ? "var(--ink)" : seriesColour(i),
    })),
  ].filter((mark) => mark.macs > 0 && mark.bytes > 0 && mark.seconds > 0);
  if (!roofs.length || !marks.length) return null;

  const ridges = roofs.map((roof) => roof.peak / roof.bandwidth);
  const across = logAxis([...marks.map((m) => m.macs / m.bytes), ...ridges.flatMap((r) => [r / 4, r * 2])],
    "", "MACs for each byte of DRAM traffic");
  const up = logAxis([...marks.map((m) => m.macs / m.seconds),
    ...roofs.flatMap((roof) => [roof.peak, roof.bandwidth * across.low])], "MAC/s");
  const { root, x, y } = frame(NARROW, 290, across, up);
  roofs.forEach(({ peak, bandwidth }, i) => root.append(line(
    [[x(across.low), y(bandwidth * across.low)], [x(ridges[i]), y(peak)], [x(across.high), y(peak)]],
    isOne ? "var(--faint)" : seriesColour(i))));
  for (const { name, macs, bytes, seconds, radius, colour } of marks)
    root.append(dot(x(macs / bytes), y(macs / seconds), radius, colour, name,
      shown(macs / seconds, "MAC/s"), shown(seconds, "s")));
  return card("Roofline", isOne ? "a layer's colour is its limit, and its size its time" : null, false,
    root, isOne ? null : legend(roofs.map((roof, i) => [roof.chip, seriesColour(i)])));
}

// Layers follow each other, because each cycle is charged to one.
function layerSpans(data) {
  let start = 0;
  return timedLayers(data).filter((layer) => layer.cycles > 0)
    .map((layer) => ({ layer, from: start, to: (start += layer.cycles) }));
}

function trackColour(name) {
  const cause = ["matrix", "vector", "link"].find((word) => name.includes(word));
  return causeColour(cause ?? (/load|store|dma|dram/i.test(name) ? "dram" : "matrix"));
}

function drawTimeline(data, from, to) {
  const { report, tracks } = data, clock = report.clock_hertz, names = ["layers", ...tracks];
  const pitch = Math.max(3, Math.min(22, 500 / names.length));
  const { root, x, y, label, left } = frame(WIDE, 30 + pitch * names.length,
    linearAxis(from / clock, to / clock, "s"), { ticks: [], share: (row) => 1 - row / names.length },
    TIME_LEFT);
  const at = (cycle) => x(Math.min(Math.max(cycle, from), to) / clock);
  const bar = (row, start, end, attributes, ...lines) => end > from && start < to &&
    root.append(box(at(start), y(row + 0.1), at(end), y(row + 0.9), attributes, ...lines));
  names.forEach((name, row) => row % Math.ceil(12 / pitch) === 0 &&
    root.append(label({ x: left - 6, y: y(row + 0.5) + 4 }, "end", name)));
  for (const { layer, from: start, to: end } of layerSpans(data))
    bar(0, start, end, { fill: causeColour(layer.limited_by), stroke: "var(--card)", "stroke-width": 0.6 },
      layer.name, shown(layer.cycles, "cycles"), `limited by ${layer.limited_by}`);
  for (const [track, layer, start, cycles, busy] of data.timeline)
    bar(track + 1, start, start + cycles,
      { fill: trackColour(tracks[track]), "fill-opacity": 0.15 + 0.85 * busy },
      report.layers[layer]?.name ?? "", shown(cycles, "cycles"), `${shown(100 * busy, "%")} busy`);
  return root;
}

function timeline(data) {
  const total = data.report.cycles;
  if (!data.report.clock_hertz || !total || !(data.tracks.length || layerSpans(data).length)) return null;
  let from = 0, to = total;
  const view = html("div", { style: "cursor:zoom-in" }, drawTimeline(data, from, to));
  view.onclick = (event) => {
    const { left, width } = view.getBoundingClientRect();
    const share = (((event.clientX - left) / width) * WIDE - TIME_LEFT) / (WIDE - TIME_LEFT - 20);
    const centre = from + share * (to - from);
    const span = Math.min(total, Math.max(8, (to - from) * (event.shiftKey ? 4 : 0.25)));
    from = Math.min(Math.max(centre - span / 2, 0), total - span);
    to = from + span;
    view.replaceChildren(drawTimeline(data, from, to));
  };
  return card("Timeline", "click to zoom in, and shift-click to zoom out", true, view);
}

function scratchpad(data) {
  const spans = layerSpans(data), clock = data.report.clock_hertz;
  const most = largest(spans.map(({ layer }) => layer.scratchpad_in_use_bytes));
  if (!(most > 0)) return null;
  const { root, x, y } = frame(WIDE, 120, linearAxis(0, data.report.seconds, "s"),
    linearAxis(0, most, "B"), TIME_LEFT);
  for (const { layer, from, to } of spans)
    root.append(box(x(from / clock), y(layer.scratchpad_in_use_bytes), x(to / clock), y(0),
      { fill: "var(--fill)" }, layer.name, shown(layer.scratchpad_in_use_bytes, "B")));
  return card("Scratchpad in use", "on one core", true, root);
}

function linkLoad({ report: { links } }) {
  if (!links?.length) return null;
  const extent = (a, b) => largest(links.flatMap((link) => [link[a], link[b]])) + 1;
  const columns = extent("x", "to_x"), rows = extent("y", "to_y");
  const pitch = Math.min(60, NARROW / (columns + 1)), most = largest(links.map((l) => l.utilisation_percent));
  const place = (index) => pitch * (index + 1);
  const colour = (share) => `hsl(${215 - 215 * share} ${30 + 55 * share}% ${78 - 30 * share}%)`;
  const root = svg("svg", { viewBox: `0 0 ${NARROW} ${pitch * (rows + 1)}`, role: "img" });
  for (const link of links) {
    // A link that wraps round the torus is a stub that leaves the edge.
    const step = (delta) => (Math.abs(delta) > 1 ? -0.7 * Math.sign(delta) : delta);
    const dx = step(link.to_x - link.x), dy = step(link.to_y - link.y), side = pitch / 11;
    const x1 = place(link.x) - Math.sign(dy) * side, y1 = place(link.y) + Math.sign(dx) * side;
    root.append(svg("line", {
      x1, y1, x2: x1 + dx * pitch, y2: y1 + dy * pitch, "stroke-width": pitch / 8,
      stroke: colour(most > 0 ? link.utilisation_percent / most : 0),
    }, tip(`${link.network ?? ""} (${link.x}, ${link.y}) to (${link.to_x}, ${link.to_y})`.trim(),
      shown(link.utilisation_percent, "%"))));
  }
  for (let x = 0; x < columns; x++)
    for (let y = 0; y < rows; y++)
      root.append(box(place(x - 0.17), place(y - 0.17), place(x + 0.17), place(y + 0.17),
        { fill: "var(--faint)", rx: 2 }, `(${x}, ${y})`));
  return card("Link load", null, false, root,
    legend([0, 0.5, 1].map((share) => [shown(share * most, "%"), colour(share)])));
}

function raster({ report: { raster: spikes } }) {
  if (!spikes?.length) return null;
  const { root, x, y } = frame(WIDE, 340,
    linearAxis(0, largest(spikes.map((spike) => spike.step)) + 1, "", "step"),
    linearAxis(0, largest(spikes.map((spike) => spike.neuron)) + 1, ""));
  const height = Math.min(8, Math.max(1.5, y(0) - y(1))), strokes = new Map();
  for (const { step, neuron, population = "neurons" } of spikes)
    strokes.set(population,
      `${strokes.get(population) ?? ""}M${x(step).toFixed(1)} ${y(neuron).toFixed(1)}v${-height}`);
  [...strokes.values()].forEach((d, i) =>
    root.append(svg("path", { d, stroke: seriesColour(i), "stroke-width": 1.5 })));
  return card("Spikes", "a row for each neuron", true, root,
    legend([...strokes.keys()].map((name, i) => [name, seriesColour(i)])));
}

// A front is its name, and whether a point is on it among the others.
const DESIGN_FRONT = ["time, energy and area", (point) => point.pareto === "yes"];

function throughputFront(latency, throughput) {
  const beats = (a, b) => a[latency] <= b[latency] && a[throughput] > b[throughput];
  return ["throughput and latency", (point, all) => !all.some((other) => beats(other, point))];
}

function pareto(data, view, [xKey, xUnit, xLabel], [yKey, yUnit, yLabel], [front, isOnFront] = DESIGN_FRONT) {
  const points = view.points.filter((point) => point[xKey] > 0 && point[yKey] > 0);
  if (!points.length) return null;
  const columns = data.tables.find(([key]) => key === "points")[2];
  const { root, x, y } = frame(NARROW, 320, logAxis(points.map((p) => p[xKey]), xUnit, xLabel),
    logAxis(points.map((p) => p[yKey]), yUnit));
  const kinds = [[false, "dominated", "var(--wait)", 3.5],
    [true, `on the front of ${front}`, "var(--matrix)", 5]];
  const values = view.colourKey ? valuesOf(data.report.points, view.colourKey) : [];
  const colourOf = (point) => view.colourKey && seriesColour(values.indexOf(String(valueAt(point, view.colourKey))));
  for (const [answer, , colour, radius] of kinds)
    for (const point of points.filter((p) => isOnFront(p, points) === answer))
      root.append(dot(x(point[xKey]), y(point[yKey]), radius, colourOf(point) || colour, ...columns
        .filter(([key]) => valueAt(point, key) != null)
        .map(([key, label, unit]) => `${label}: ${shown(valueAt(point, key), unit)}`)));
  return card(`${yLabel} against ${xLabel}`, view.colourKey && "larger dots are on the front", false, root,
    legend(view.colourKey ? values.map((value, i) => [`${view.colourKey} = ${value}`, seriesColour(i)])
      : kinds.map(([, name, colour]) => [name, colour])));
}
