// Building elements, and numbers as people read them.

// A child that is a string becomes a text node, so no name is ever read as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child != null) element.append(child);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function tip(...lines) {
  return svg("title", {}, lines.join("\n"));
}

function card(title, hint, isWide, ...children) {
  const heading = html("h2", {}, title, hint && html("small", {}, hint));
  return html("section", isWide ? { class: "wide" } : {}, heading, ...children);
}

function legend(entries) {
  const swatch = (colour) => html("i", { style: `background:${colour}` });
  return html("div", { class: "legend" },
    entries.map(([name, colour]) => html("span", {}, swatch(colour), name)));
}

function seriesColour(index) {
  return `hsl(${(217 + index * 137.5) % 360} 65% 48%)`;
}

function scaled(value, base, prefixes, start, unit) {
  let at = start;
  for (; Math.abs(value) >= base && at < prefixes.length - 1; at++) value /= base;
  for (; value !== 0 && Math.abs(value) < 0.9995 && at > 0; at--) value *= base;
  return `${Number(value.toPrecision(3))} ${prefixes[at]}${unit}`;
}

function shown(value, unit = "") {
  if (typeof value !== "number") return value ?? "";
  if (unit === "%") return `${value.toFixed(1)}%`;
  if (unit === "B") return scaled(value, 1024, ["", "Ki", "Mi", "Gi", "Ti", "Pi"], 0, unit);
  if (["s", "J", "W", "Hz", "B/s", "MAC", "MAC/s"].includes(unit))
    return scaled(value, 1000, ["f", "p", "n", "µ", "m", "", "k", "M", "G", "T", "P"], 5, unit);
  const digits = Math.abs(value) < 1000 ? Number(value.toPrecision(3)) : Math.round(value);
  return `${digits.toLocaleString("en", { maximumSignificantDigits: 16 })} ${unit ?? ""}`.trim();
}

// Each dot of a key is a level of objects.
function valueAt(object, key) {
  return key.split(".").reduce((at, name) => at?.[name], object);
}

function largest(values) {
  return values.reduce((a, b) => Math.max(a, b), -Infinity);
}

function smallest(values) {
  return values.reduce((a, b) => Math.min(a, b), Infinity);
}
