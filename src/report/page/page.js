// Lays the page out.

const data = JSON.parse(document.getElementById("data").textContent);
data.roofs = data.roofs.map(([chip, peak, bandwidth, macs, bytes, seconds, causes]) =>
  ({ chip, peak, bandwidth, macs, bytes, seconds, causes }));

// A click on a layer opens its explanation below it.
function explanationOf(layer) {
  const found = data.report.explanations?.find(({ name }) => name === layer.name);
  return found && html("pre", {}, found.text);
}

function tableCard([key, title, columns], rows = valueAt(data.report, key)) {
  const costsSomething = (layer) => layer.cycles !== 0 || layer.macs > 0 || layer.limited_by === "host";
  if (!columns.length) return null;
  const hasDetails = key === "layers" && data.report.explanations;
  return sortableTable(title ?? key[0].toUpperCase() + key.slice(1), columns,
    key === "layers" ? rows.filter(costsSomething) : rows, hasDetails ? explanationOf : null);
}

const { model, chip } = data.report, time = ["seconds", "s", "time"];
const throughput = ["chip_tokens_per_second", "", "Tokens a second a chip"];
const latencies = [["token_seconds", "s", "each further token"], ["first_token_seconds", "s", "the first token"]];
document.title = chip ? `${model} on ${chip}` : model;

const ofPoints = html("div", { class: "contents" }), pointsTable = html("div", { class: "contents" });
function drawPoints(points, colourKey) {
  const view = { points, colourKey };
  ofPoints.replaceChildren(...[
    ...latencies.map((latency) => pareto(data, view, latency, throughput, throughputFront(latency[0], throughput[0]))),
    pareto(data, view, time, ["energy_joules", "J", "Energy"]),
    pareto(data, view, time, ["area_mm2", "mm2", "Area"]),
  ].filter(Boolean));
  pointsTable.replaceChildren(...data.tables.filter(([key]) => key === "points").map((table) => tableCard(table, points)));
}
drawPoints(data.report.points ?? [], "");
document.body.append(html("h1", {}, document.title), html("main", {},
  sweepControls(data, drawPoints), ofPoints, summary(data), roofline(data), chipDiagram(data),
  timeline(data), scratchpad(data), linkLoad(data), raster(data), pointsTable,
  data.tables.filter(([key]) => key !== "points").map((table) => tableCard(table))));
