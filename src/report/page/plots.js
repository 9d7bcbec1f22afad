// Axes, and the frame that every chart draws in.

function linearAxis(low, high, unit, label) {
  if (high <= low) high = low + 1;
  const rough = (high - low) / 6;
  let step = 2 ** Math.ceil(Math.log2(rough));
  if (unit !== "B") {
    const power = 10 ** Math.floor(Math.log10(rough));
    step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  }
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(i * step);
  return { low, high, unit, label, ticks, share: (value) => (value - low) / (high - low) };
}

function logAxis(values, unit, label) {
  const low = smallest(values) / 1.3, high = largest(values) * 1.3;
  const ticks = [], factors = high / low > 300 ? [1] : high / low > 8 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++)
    ticks.push(...factors.map((f) => f * 10 ** power).filter((t) => t >= low && t <= high));
  const share = (value) => Math.log(value / low) / Math.log(high / low);
  return { low, high, unit, label, ticks, share };
}

// Gives the drawing, and the functions from values to places in it.
function frame(width, height, xAxis, yAxis, left = 84) {
  const top = 8, right = width - 20, bottom = height - (xAxis.label ? 36 : 22);
  const x = (value) => left + xAxis.share(value) * (right - left);
  const y = (value) => bottom - yAxis.share(value) * (bottom - top);
  const label = (at, anchor, text) => svg("text", { ...at, "text-anchor": anchor }, text);
  const root = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  for (const tick of xAxis.ticks)
    root.append(svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom }),
      label({ x: x(tick), y: bottom + 14 }, "middle", shown(tick, xAxis.unit)));
  for (const tick of yAxis.ticks)
    root.append(svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      label({ x: left - 6, y: y(tick) + 4 }, "end", shown(tick, yAxis.unit)));
  if (xAxis.label) root.append(label({ x: (left + right) / 2, y: height - 4 }, "middle", xAxis.label));
  return { root, x, y, label, left, right };
}

function line(points, colour) {
  return svg("polyline", { points: points.join(" "), fill: "none", stroke: colour, "stroke-width": 2 });
}

function dot(cx, cy, r, colour, ...lines) {
  return svg("circle", { cx, cy, r, fill: colour, "fill-opacity": 0.75 }, tip(...lines));
}

function box(x0, y0, x1, y1, attributes, ...lines) {
  const size = { x: x0, y: y0, width: Math.max(x1 - x0, 0.3), height: Math.max(y1 - y0, 0) };
  return svg("rect", { ...size, ...attributes }, tip(...lines));
}
