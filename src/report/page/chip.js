// The chip as blocks, with the traffic of the whole run on the edges between them.

const CHIP_BLOCKS = {
  dram: [0, 1, "DRAM", "dram"], shared: [1, 0, "shared memory", "link"],
  scratchpad: [2, 1, "scratchpad", "fill"], weights: [3, 0, "weights", "fill"],
  accumulators: [3, 2, "accumulators", "fill"], registers: [5, 0, "registers", "fill"],
  matrix: [5, 1, "arrays", "matrix"], vector: [2, 2, "vector unit", "vector"],
};

// A memory's edges carry what is read from it and written to it, for the operands that go that way.
function chipEdges(traffic, has) {
  const bytes = (memory, operands, key) => traffic
    .filter((row) => row.memory === memory && operands.includes(row.operand))
    .reduce((sum, row) => sum + row[key], 0);
  const all = ["a", "b", "c", "other"], edges = [];
  const add = (memory, to, operands, text) => has(memory) && edges.push({
    from: memory, to, text: text ?? `${shown(bytes(memory, operands, "read_bytes"), "B")} read\n` +
      `${shown(bytes(memory, operands, "write_bytes"), "B")} written`,
  });
  add("dram", "scratchpad", all);
  add("shared", "scratchpad", all);
  add("scratchpad", "matrix", ["a", "b", "c"]);
  add("scratchpad", "vector", ["other"]);
  for (const memory of ["weights", "accumulators", "registers"]) add(memory, "matrix", all);
  return edges;
}

function chipDiagram({ report }) {
  const { traffic } = report;
  if (!traffic?.length) return null;
  const has = (name) => ["matrix", "vector", "scratchpad"].includes(name) ||
    traffic.some((row) => row.memory === name);
  const centre = (name) => [110 + 212 * CHIP_BLOCKS[name][0], 34 + 96 * CHIP_BLOCKS[name][1]];
  const busy = {
    dram: `${shown(report.dram_utilisation_percent, "%")} of its peak`,
    matrix: `${shown(report.matrix_utilisation_percent, "%")} of their peak`,
    vector: `${shown(report.vector_operations)} operations`,
  };
  const root = svg("svg", { viewBox: `0 0 ${WIDE} 260`, role: "img", class: "chip" });
  const words = (x, y, lines, attributes = {}) => lines.forEach((text, i) => root.append(
    svg("text", { x, y: y + 4 + 14 * (i - (lines.length - 1) / 2), "text-anchor": "middle", ...attributes }, text)));
  const edges = chipEdges(traffic, has);
  for (const { from, to } of edges) root.append(line([centre(from), centre(to)], "var(--wait)"));
  for (const { from, to, text } of edges) {
    const [[x0, y0], [x1, y1]] = [centre(from), centre(to)], share = from === "scratchpad" && to === "matrix" ? 0.25 : 0.5;
    words(x0 + share * (x1 - x0), y0 + share * (y1 - y0), text.split("\n"), { class: "edge" });
  }
  for (const [name, [, , label, cause]] of Object.entries(CHIP_BLOCKS).filter(([name]) => has(name))) {
    const [x, y] = centre(name);
    root.append(box(x - 78, y - 24, x + 78, y + 24,
      { rx: 6, fill: "var(--card)", stroke: `var(--${cause})`, "stroke-width": 2 }, label));
    words(x, y, busy[name] ? [label, busy[name]] : [label], { class: "block" });
  }
  return card("The chip", "each memory's traffic, over all cores and the whole run", true, root);
}
