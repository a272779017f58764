"use strict";
// More rows than this make the page slow to lay out; sorting and searching still reach them all.
const MOST_SHOWN = 300;
const collator = new Intl.Collator(undefined, { numeric: true });

function compareCells(first, second, numeric, direction) {
  if (first === "" || second === "") return (first === "") - (second === ""); // Blanks go last either way.
  return direction * (numeric ? first - second : collator.compare(first, second));
}

function enliven(box) {
  const body = box.querySelector("tbody");
  const search = box.querySelector("input");
  const headings = [...box.querySelectorAll("th")];
  const rows = [...body.rows].map((element) => {
    const cells = [...element.cells].map((cell) => cell.textContent);
    return { element, cells, text: cells.join("\n").toLowerCase() };
  });

  function show() {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => words.every((word) => row.text.includes(word)));
    body.replaceChildren(...found.slice(0, MOST_SHOWN).map((row) => row.element));
    const count = `${found.length.toLocaleString("en")} ${found.length === 1 ? "row" : "rows"}`;
    box.querySelector(".count").textContent =
      found.length > MOST_SHOWN ? `Showing ${MOST_SHOWN} of ${count}; search or sort to reach the rest.` : `${count}.`;
    box.querySelector(".scroll").scrollTop = 0;
  }

  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => {
      const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      rows.sort((a, b) => compareCells(a.cells[column], b.cells[column], "numeric" in heading.dataset, direction));
      show();
    });
  });
  search.hidden = false;
  search.addEventListener("input", show);
  show();
}

document.querySelectorAll(".table.long").forEach(enliven);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => (part.open = true)));
