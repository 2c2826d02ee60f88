// A table that sorts by any column. A row of a kernel opens to show its whole name.
import { button, make, swatch } from "./dom.js";

const FIRST_ROWS = 12;

export class Table {
  constructor(table, names, tracks) {
    Object.assign(this, { table, names, tracks, rows: [...table.rows], wanted: "", isWhole: false });
    this.headings = table.header.map((words, column) =>
      make(`th.${this.classOf(column)}`, button("button", () => this.sort(column), words)));
    this.body = make("tbody");
    this.more = button("button.link", () => this.update({ isWhole: !this.isWhole }));
    const totals = make("tfoot", ...table.totals.map((row) => this.rowOf(row)));
    const grid = make("table", make("thead", make("tr", ...this.headings)), this.body, totals);
    const isLong = table.rows.length > FIRST_ROWS + 4;
    this.most = isLong ? FIRST_ROWS : Infinity;
    this.element = make(
      "div",
      isLong && make("div.heading", this.filter(), this.more),
      make("div.scrolls", grid),
      table.note && make("p.quiet", table.note),
    );
    this.update();
  }

  classOf(column) {
    return column < this.table.text_columns ? "text" : "";
  }

  filter() {
    const input = make("input");
    input.type = "search";
    input.placeholder = input.ariaLabel = "Filter";
    input.addEventListener("input", () => this.update({ wanted: input.value.toLowerCase() }));
    return input;
  }

  sort(column) {
    const heading = this.headings[column];
    const rises = heading.ariaSort ? heading.ariaSort === "descending" : column < this.table.text_columns;
    for (const each of this.headings) each.ariaSort = null;
    heading.ariaSort = rises ? "ascending" : "descending";
    const hasValues = this.rows.some((row) => "value" in row.cells[column]);
    const order = new Intl.Collator("en", { numeric: true });
    this.rows.sort((first, second) => {
      const [a, b] = [first.cells[column], second.cells[column]];
      if (!hasValues) return order.compare(a.text, b.text) * (rises ? 1 : -1);
      if (!("value" in a && "value" in b)) return ("value" in b) - ("value" in a); // Unknown comes last.
      return (a.value - b.value) * (rises ? 1 : -1);
    });
    this.update();
  }

  update(changes = {}) {
    Object.assign(this, changes);
    const textOf = (row) => this.names[row.name]?.full ?? row.cells.map((cell) => cell.text).join(" ");
    const matching = this.rows.filter((row) => textOf(row).toLowerCase().includes(this.wanted));
    const shown = matching.filter((row, place) => this.isWhole || place < this.most || row.is_blamed);
    this.body.replaceChildren(...shown.map((row) => this.rowOf(row)));
    this.more.hidden = matching.length <= this.most;
    this.more.textContent = this.isWhole ? "Show fewer" : `Show all ${matching.length.toLocaleString("en")}`;
  }

  rowOf(row) {
    const cells = row.cells.map((cell, column) => make(`td.${this.classOf(column)}`, cell.text, barOf(cell)));
    const element = make(row.is_blamed ? "tr.blamed" : "tr", ...cells);
    if ("name" in row) {
      const label = [swatch(this.names[row.name].colour), make("span.code", row.cells[0].text)];
      const opener = button("button", () => this.toggle(element, opener, row), ...label);
      opener.ariaExpanded = false;
      cells[0].classList.add("name");
      cells[0].replaceChildren(opener);
    }
    return element;
  }

  toggle(element, opener, row) {
    const isOpen = element.classList.toggle("open");
    opener.ariaExpanded = isOpen;
    if (!isOpen) return element.nextSibling.remove();
    const show = this.tracks.wayToLongest(row.name);
    const cell = make(
      "td",
      make("p.code", this.names[row.name].full),
      show && button("button.link", show, "Show its longest launch in the timeline"),
    );
    cell.colSpan = row.cells.length;
    element.after(make("tr.more", cell));
  }
}

function barOf(cell) {
  if (!("bar" in cell)) return null;
  const filled = make("span");
  filled.style.width = `${100 * Math.min(1, cell.bar)}%`;
  return make("span.bar", filled);
}
