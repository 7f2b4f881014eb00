"use strict";

{
  const table = byId("overview");
  const rows = [...table.tBodies[0].rows];
  const tasks = [...table.tHead.rows[0].cells].map((each) => each.textContent);
  const modelOf = (row) => row.cells[0].textContent;

  const mark = rove(table, (cell) => {
    address.set({ model: modelOf(cell.parentElement), task: tasks[cell.cellIndex] });
    byId("pins").focus({ preventScroll: true });
    byId("choose").scrollIntoView({ block: "nearest" });
  });
  const markChoice = () => {
    const row = rows.find((each) => modelOf(each) === byId("model").value);
    mark(row?.cells[tasks.indexOf(byId("task").value)]);
  };

  address.watch(["model", "task"], markChoice);
  address.bind(byId("narrowing"), ({ models }) => {
    const named = new Set(modelsLike(models));
    for (const row of rows) row.hidden = !named.has(modelOf(row));
    byId("shown").textContent = `${named.size} of ${rows.length}`;
    markChoice();
  });
}
