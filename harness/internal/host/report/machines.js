// Hides the columns and rows that the checkboxes leave out, and gives each row's range over the other columns.
const form = document.querySelector("form");

const format = speedup => speedup.toPrecision(3) + "×";

// A speed-up's place on the scale from 1/16 to 16, in percent.
const place = speedup => Math.min(Math.max(50 + 12.5 * Math.log2(speedup), 0), 100);

function showRange(row, speedups) {
  const low = Math.min(...speedups), high = Math.max(...speedups);
  const ends = new Set(speedups.length > 0 ? [format(low), format(high)] : []);
  row.querySelector("output").value = [...ends].join(" to ");
  const bar = row.querySelector(".scale div");
  bar.hidden = speedups.length === 0;
  bar.style.left = place(low) + "%";
  bar.style.width = place(high) - place(low) + "%";
}

function update() {
  const checked = new FormData(form);
  for (const element of document.querySelectorAll("[data-column]")) {
    element.hidden = !checked.getAll("column").includes(element.dataset.column);
  }
  for (const row of document.querySelectorAll("tbody tr")) {
    const cells = [...row.querySelectorAll("[data-column]")].filter(cell => !cell.hidden && cell.textContent.trim());
    const tags = [...row.querySelectorAll("data")];
    row.hidden = cells.length === 0 || !tags.every((tag, i) => checked.getAll("filter" + i).includes(tag.value));
    showRange(row, cells.map(cell => Number(cell.dataset.speedup)).filter(speedup => speedup > 0));
  }
}

form.addEventListener("change", update);
update();
