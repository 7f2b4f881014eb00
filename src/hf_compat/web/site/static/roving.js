"use strict";

// Makes a table one Tab stop, within which the arrow keys move. `choose` gets a cell that was
// clicked, or on which Enter or Space was pressed.
function rove(table, choose) {
  const rows = () => [...table.tBodies[0].rows].filter((each) => !each.hidden);
  const firstColumn = table.querySelector("tbody th a") ? 0 : 1;
  let stop;

  function stopAt(cell) {
    if (stop !== cell) stop?.removeAttribute("tabindex"); // which would drop its focus
    stop = cell;
    if (cell) cell.tabIndex = 0;
  }

  for (const link of table.querySelectorAll("a")) link.tabIndex = -1;
  table.addEventListener("click", (event) => {
    const cell = event.target.closest("td");
    if (!cell) return;
    stopAt(cell);
    cell.focus({ preventScroll: true });
    choose(cell);
  });
  table.addEventListener("keydown", (event) => {
    if (event.altKey || event.metaKey) return;
    const [shown, cell] = [rows(), event.target.closest("td, th")];
    const [row, column] = [shown.indexOf(cell.parentElement), cell.cellIndex];
    const moves = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      PageUp: [row - 10, column],
      PageDown: [row + 10, column],
      Home: [event.ctrlKey ? 0 : row, 0],
      End: [event.ctrlKey ? Infinity : row, Infinity],
    };
    if (event.key === "Enter" || event.key === " ") {
      (cell.querySelector("a") ?? cell).click();
    } else if (moves[event.key]) {
      const within = (value, least, list) => Math.min(Math.max(value, least), list.length - 1);
      const { cells } = shown[within(moves[event.key][0], 0, shown)];
      stopAt(cells[within(moves[event.key][1], firstColumn, cells)]);
      stop.focus({ preventScroll: true });
      stop.scrollIntoView({ block: "nearest", inline: "nearest" });
    } else return;
    event.preventDefault();
  });

  // Marks the chosen cell, if there is one, and keeps the Tab stop on a row that is shown.
  return function mark(cell) {
    table.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    cell?.setAttribute("aria-selected", "true");
    const isShown = (each) => each && !each.parentElement.hidden;
    stopAt([cell, stop, rows()[0]?.cells[firstColumn]].find(isShown));
  };
}
