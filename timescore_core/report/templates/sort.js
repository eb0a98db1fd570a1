const collator = new Intl.Collator(undefined, { numeric: true });

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";

    const number = (text) => Number(text.replaceAll(",", ""));
    const compare = heading.classList.contains("n") ? (a, b) => number(a) - number(b) : collator.compare;
    const body = heading.closest("table").tBodies[0];
    const rows = Array.from(body.rows, (row) => ({ row, text: row.cells[heading.cellIndex].textContent }));
    // Empty cells come last in both directions.
    rows.sort((a, b) => !a.text - !b.text || sign * compare(a.text, b.text));
    for (const { row } of rows) body.append(row);
  });
}
