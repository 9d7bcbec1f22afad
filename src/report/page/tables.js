// Tables that sort by any column.

const MOST_ROWS = 2000;

function compareCells(a, b) {
  if (typeof a === "number" && typeof b === "number") return a - b;
  return String(a).localeCompare(String(b), "en", { numeric: true });
}

function tableCell(value, unit) {
  if (typeof value !== "number") return html("td", {}, shown(value));
  const cell = html("td", { class: "number" }, shown(value, unit));
  if (unit === "%")
    cell.style.background = `linear-gradient(to right, #2563c938 ${value}%, transparent 0)`;
  return cell;
}

// `details` may give an element to show below a row that is clicked. The Pareto column comes first.
function sortableTable(title, allColumns, rows, details) {
  const columns = allColumns.filter(([key]) => rows.some((row) => valueAt(row, key) != null))
    .sort(([a], [b]) => (b === "pareto") - (a === "pareto"));
  const body = html("tbody");
  const tableRow = (row) => {
    const element = html("tr", {}, columns.map(([key, , unit]) => tableCell(valueAt(row, key), unit)));
    if (!details) return element;
    let open = null;
    element.tabIndex = 0;
    element.onclick = () => {
      open?.remove();
      open = open ? null : html("tr", {}, html("td", { colspan: columns.length }, details(row)));
      if (open) element.after(open);
    };
    element.onkeydown = (event) => event.key === "Enter" && element.onclick();
    return element;
  };
  const draw = (ordered) => body.replaceChildren(...ordered.slice(0, MOST_ROWS).map(tableRow));

  const headings = columns.map(([key, label]) => {
    const isNumeric = rows.some((row) => typeof valueAt(row, key) === "number");
    const heading = html("th", isNumeric ? { class: "number" } : {}, html("button", {}, label));
    heading.onclick = () => {
      const was = heading.getAttribute("aria-sort");
      const sign = (was ? was === "ascending" : isNumeric) ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      draw([...rows].sort((first, second) => {
        const a = valueAt(first, key), b = valueAt(second, key);
        return (a == null) - (b == null) || sign * compareCells(a, b);
      }));
    };
    return heading;
  });
  draw(rows);
  const part = rows.length > MOST_ROWS ? `the first ${MOST_ROWS} of ${rows.length}; ` : "";
  return card(title, `${part}click a heading to sort${details ? ", and a layer to see why" : ""}`, true, html("div", { class: "scroll" },
    html("table", columns[0]?.[0] === "pareto" ? { class: "pinned" } : {},
      html("thead", {}, html("tr", {}, headings)), body)));
}
