"use strict";

async function answerFor({ model, task, python, with: kept }) {
  if (IS_SERVED) {
    const query = new URLSearchParams({ model, task, keep: kept, ...(python && { python }) });
    return [rendered((await ask(`resolve?${query}`)).html)];
  }
  if (address.get("python") || address.get("with")) {
    const words = "The address asks to keep a version or a Python, which this static site cannot do. ";
    return [notice(words), element("p", {}, element("a", { href: "#python=&with=" }, "Show the pins without it"))];
  }
  const html = (await load(`answers/${model}.js`))[task];
  return [html ? rendered(html) : element("p", { id: "verdict" }, `No probe covers ${task} for ${model}.`)];
}

address.bind(
  byId("choice"),
  (choice, unknown) => fill(byId("answer"), () => (unknown.length ? unknown.map(notice) : answerFor(choice))),
  ["python", "with"],
);

// A shared link opens on its answer, which on a phone lies below the first screen.
if (["model", "task", "with"].some(address.get) && !address.get("error")) byId("choose").scrollIntoView();
