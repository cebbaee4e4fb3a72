"use strict";

/** A number where the cell holds one, null where it is blank, and else its text. */
function valueOf(cell) {
  const text = cell.dataset.order ?? cell.textContent.trim();
  const number = Number(text.replace(/[,*]/g, "").replace("inf", "Infinity"));
  return text === "–" ? null : Number.isNaN(number) ? text : number;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const rows = [...body.rows].map((row) => [valueOf(row.cells[heading.cellIndex]), row]);
  rows.sort(([a], [b]) => (a === null) - (b === null) || sign * ((a > b) - (a < b)));
  body.append(...rows.map(([, row]) => row));
}

function filter(section, query) {
  const rows = [...section.querySelector("tbody").rows];
  for (const row of rows) {
    const text = `${row.cells[0].textContent} ${row.cells[1].textContent}`;
    row.hidden = !text.toLowerCase().includes(query.trim().toLowerCase());
  }
  const shown = rows.filter((row) => !row.hidden).length;
  section.querySelector("output").value = `${shown} of ${rows.length} rows`;
}

for (const table of document.querySelectorAll(".sortable")) {
  const section = table.closest("details");
  for (const heading of table.tHead.rows[0].cells) heading.onclick = () => sortBy(heading);
  section.querySelector("input").oninput = (event) => filter(section, event.target.value);
}

// In a notebook's frame, following a link to an anchor would load the notebook's own address.
for (const link of window.parent === window ? [] : document.querySelectorAll("a[href^='#']")) {
  link.onclick = (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  };
}

// Paper cannot be unfolded. Long listings are printed only if the reader has opened them.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open], .long)");
  for (const each of folded) each.open = true;
  addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)), { once: true });
});
