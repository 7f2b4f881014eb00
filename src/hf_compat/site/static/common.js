"use strict";

// Children that are strings become text, so nothing in an error can become markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function definitions(entries) {
  return entries
    .filter(([, ...values]) => values.some(Boolean))
    .flatMap(([term, ...values]) => [
      element("dt", {}, term),
      element("dd", {}, ...values.filter(Boolean).map((value) => element("div", {}, value))),
    ]);
}

function verdictMark(verdict) {
  const state = { verified: "passed", broken: "failed" }[verdict] ?? "mixed";
  return element("strong", { className: `cell ${state}` }, verdict);
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages that came over plain HTTP.
      getSelection().selectAllChildren(source);
      button.textContent = "Press Ctrl-C";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

const newest = document.getElementById("newest");
const daysOld = newest ? Math.floor((Date.now() - Date.parse(newest.dateTime)) / 864e5) : 0;
if (daysOld > 30) {
  const text = `The newest evidence here is ${daysOld} days old, so later releases are missing.`;
  document.getElementById("main").prepend(element("p", { className: "notice" }, text));
}
