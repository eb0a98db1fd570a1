const collator = new Intl.Collator(undefined, { numeric: true });

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";

    const number = (text) => Number(text.replaceAll(",", ""));
    const compare = heading.matches(".n, [data-numeric]") ? (a, b) => number(a) - number(b) : collator.compare;
    const body = heading.closest("table").tBodies[0];
    const key = (cell) => cell.dataset.key ?? cell.textContent;
    const rows = Array.from(body.rows, (row) => ({ row, text: key(row.cells[heading.cellIndex]) }));
    body.classList.add("sorted");
    // Empty cells come last in both directions.
    rows.sort((a, b) => !a.text - !b.text || sign * compare(a.text, b.text));
    for (const { row } of rows) body.append(row);
  });
}
