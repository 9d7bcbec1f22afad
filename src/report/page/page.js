// Lays the page out.

const data = JSON.parse(document.getElementById("data").textContent);
data.roofs = data.roofs.map(([chip, peak, bandwidth, macs, bytes, seconds, causes]) =>
  ({ chip, peak, bandwidth, macs, bytes, seconds, causes }));

function tableCard([key, title, columns]) {
  const costsSomething = (layer) => layer.cycles !== 0 || layer.macs > 0 || layer.limited_by === "host";
  const rows = valueAt(data.report, key);
  if (!columns.length) return null;
  return sortableTable(title ?? key[0].toUpperCase() + key.slice(1), columns,
    key === "layers" ? rows.filter(costsSomething) : rows);
}

const { model, chip } = data.report, time = ["seconds", "s", "time"];
const throughput = ["chip_tokens_per_second", "", "Tokens a second a chip"];
const latencies = [["token_seconds", "s", "each further token"], ["first_token_seconds", "s", "the first token"]];
document.title = chip ? `${model} on ${chip}` : model;
document.body.append(html("h1", {}, document.title), html("main", {},
  latencies.map((latency) => pareto(data, latency, throughput, throughputFront(latency[0], throughput[0]))),
  pareto(data, time, ["energy_joules", "J", "Energy"]),
  pareto(data, time, ["area_mm2", "mm2", "Area"]),
  summary(data), roofline(data), timeline(data), scratchpad(data), linkLoad(data), raster(data),
  data.tables.map(tableCard)));
