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

function sortableTable(title, allColumns, rows) {
  const columns = allColumns.filter(([key]) => rows.some((row) => valueAt(row, key) != null));
  const body = html("tbody");
  const draw = (ordered) => body.replaceChildren(...ordered.slice(0, MOST_ROWS).map((row) =>
    html("tr", {}, columns.map(([key, , unit]) => tableCell(valueAt(row, key), unit)))));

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
  return card(title, `${part}click a heading to sort`, true, html("div", { class: "scroll" },
    html("table", {}, html("thead", {}, html("tr", {}, headings)), body)));
}
