// The page is complete without this: it only sorts the table, and unfolds the sample that a link leads to.
for (const button of document.querySelectorAll(".overview button")) {
  const heading = button.parentElement, rows = heading.closest("table").tBodies[0];
  button.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const key = row => sign * (row.cells[heading.cellIndex].dataset.value ?? sign * Number.MAX_VALUE);
    rows.append(...[...rows.rows].sort((a, b) => key(a) - key(b)));
  });
}
const unfold = hash => document.getElementById(hash.slice(1))?.closest("details")?.setAttribute("open", "");
for (const link of document.querySelectorAll(".overview a, .findings a")) link.addEventListener("click", () => unfold(link.hash));
unfold(location.hash);
