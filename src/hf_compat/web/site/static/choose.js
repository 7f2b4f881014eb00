"use strict";

async function answerFor({ model, task, python, with: kept }) {
  if (IS_SERVED) {
    const query = new URLSearchParams({ model, task, ...(python && { python }) });
    // A space or a comma ends a requirement only where a name follows.
    for (const each of kept.trim().split(/[\s,]+(?=[a-z])/i)) if (each) query.append("with", each);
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
