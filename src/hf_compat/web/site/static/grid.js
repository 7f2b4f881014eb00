"use strict";

{
  const [table, panel] = [byId("grid"), byId("why")];
  const { down, across } = table.dataset;
  const reasons = JSON.parse(byId("reasons").textContent);
  const rowHeads = [...table.tBodies[0].rows].map((each) => each.cells[0]);
  const columnHeads = [...table.tHead.rows[0].cells];
  const legend = [...document.querySelectorAll(".legend li")];
  const meanings = Object.fromEntries(legend.map((each) => [each.dataset.state, each.lastElementChild.textContent]));

  const valuesOf = (head) => head.dataset.values?.split(" ") ?? [];
  const headsOf = (cell) => [cell.parentElement.cells[0], columnHeads[cell.cellIndex]];
  const nameOf = (head) => (valuesOf(head).length > 1 ? valuesOf(head)[0] : head.textContent);
  const named = (heads, name) => heads.find((each) => each.textContent === name || valuesOf(each).includes(name));

  function titleOf(cell) {
    const [row, column] = headsOf(cell);
    return `${down} ${row.textContent}, ${across} ${column.textContent}`;
  }

  function explanation(cell) {
    const [row, column] = headsOf(cell).map((head, index) => {
      const name = address.get([down, across][index]);
      return valuesOf(head).includes(name) ? name : valuesOf(head)[0];
    });
    const filled = (text) => text.replace("{row}", row).replace("{column}", column);
    const list = element("dl", {});
    let before;
    for (const number of cell.dataset.why.trim().split(" ")) {
      const [label, text, link, error] = reasons[number];
      if (label !== before) list.append(element("dt", {}, (before = label)), element("dd", {}));
      if (label === "Ask") {
        list.lastChild.append(link ? linkTo(filled(link), text) : copyable(filled(error)));
        continue;
      }
      const parts = [text, error && element("code", {}, error)].filter(Boolean);
      if (link) parts.push(linkTo(link, parts.pop()));
      list.lastChild.append(element("div", { className: "finding" }, ...parts.map((each) => element("p", {}, each))));
    }
    const state = element("strong", { className: `cell ${cell.className}` }, meanings[cell.className]);
    return [element("h2", {}, titleOf(cell)), element("p", {}, state), list];
  }

  function close() {
    address.set({ [down]: "", [across]: "" });
    table.querySelector("[tabindex='0']").focus();
  }

  for (const cell of table.querySelectorAll("td")) cell.ariaLabel = `${titleOf(cell)}: ${meanings[cell.className]}`;
  const mark = rove(table, (cell) => {
    const [row, column] = headsOf(cell).map(nameOf);
    address.set({ [down]: row, [across]: column });
  });
  addEventListener("keydown", (event) => event.key === "Escape" && panel.matches(".open") && close());

  address.watch([down, across], (row, column) => {
    const heads = [named(rowHeads, row), named(columnHeads.slice(1), column)];
    const cell = heads.every(Boolean) ? heads[0].parentElement.cells[heads[1].cellIndex] : null;
    const unknown = [[down, row], [across, column]].filter(([, name], index) => name && !heads[index]);
    const told = cell ? explanation(cell) : unknown.map(([axis, name]) => notice(`This grid has no ${axis} “${name}”.`));
    const hint = element("p", { className: "faint" }, "Choose a cell to see why. The arrow keys move, and Enter chooses.");
    const closer = element("button", { type: "button", className: "close", onclick: close }, "Close");
    panel.replaceChildren(...(told.length ? [closer, ...told] : [hint]));
    panel.classList.toggle("open", told.length > 0);
    panel.scrollTop = 0;
    mark(cell);
    (cell ?? heads[0])?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}
