// Choosing which of a sweep's points are shown, and by which varied key they are coloured.

// The varied keys come before the totals.
function variedKeys(data) {
  const columns = data.tables.find(([key]) => key === "points")?.[2] ?? [];
  return columns.slice(0, Math.max(columns.findIndex(([key]) => key === "cycles"), 0)).map(([key]) => key);
}

const valuesOf = (points, key) => [...new Set(points.map((point) => String(valueAt(point, key))))];

// Calls `draw` with the points that pass the filters and the key that colours them, if any.
function sweepControls(data, draw) {
  const keys = variedKeys(data), all = data.report.points;
  if (!keys.length) return null;
  const menu = (name, none, choices) => html("select", { name },
    html("option", { value: "" }, none), choices.map((choice) => html("option", { value: choice }, choice)));
  const colour = menu("colour", "the Pareto front", keys);
  const filters = keys.map((key) => menu(key, "all", valuesOf(all, key)));
  const form = html("form", { class: "controls" }, html("label", {}, "colour by", colour),
    keys.map((key, i) => html("label", {}, key, filters[i])));
  form.onchange = () => draw(all.filter((point) => keys.every((key, i) =>
    !filters[i].value || String(valueAt(point, key)) === filters[i].value)), colour.value);
  return card("Points shown", null, true, form);
}
