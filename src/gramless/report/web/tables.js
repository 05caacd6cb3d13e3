// Tables that sort by a click on their header.

const COLLATOR = new Intl.Collator("en", { numeric: true });
const LEADING_NUMBER =
  /^(?:[≤≥<>]|about|at least|at most)? ?([-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)/;

/** Returns the number that a cell such as "12% (9% to 15%)" starts with, or NaN. */
function leadingNumber(text) {
  return Number(text.match(LEADING_NUMBER)?.[1].replaceAll(",", ""));
}

/** Orders two cells, with `way` 1 or -1. Either way, numbers come first and blanks last. */
function compareCells(first, second, way) {
  const [a, b] = [first, second].map(leadingNumber);
  return (
    !first - !second ||
    Number.isNaN(a) - Number.isNaN(b) ||
    way * (a - b || COLLATOR.compare(first, second))
  );
}

/** Makes each heading a button, which sorts up, then down, and then restores the first order. */
function makeSortable(table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headings = [...table.tHead.rows[0].cells];
  const unfolded = rows.filter((row) => !row.classList.contains("folded-away")).length;

  function sortBy(heading) {
    const order = { ascending: "descending", descending: null, none: "ascending" }[
      heading.getAttribute("aria-sort") ?? "none"
    ];
    for (const other of headings) other.removeAttribute("aria-sort");
    const sorted = [...rows];
    if (order) {
      const text = (row) => row.cells[heading.cellIndex].textContent;
      sorted.sort((a, b) => compareCells(text(a), text(b), order === "ascending" ? 1 : -1));
      heading.setAttribute("aria-sort", order);
    }
    sorted.forEach((row, place) => row.classList.toggle("folded-away", place >= unfolded));
    body.append(...sorted);
  }

  for (const heading of headings.filter((one) => one.textContent)) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading));
    heading.append(button);
  }
}

/** Brings the tables within `root` to life. */
function startTables(root) {
  for (const table of root.querySelectorAll("table")) {
    if (table.tHead && table.tBodies[0].rows.length > 1) makeSortable(table);
  }
}
