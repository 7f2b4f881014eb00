"use strict";

const ROOT = document.documentElement.dataset.root;
const IS_SERVED = "served" in document.documentElement.dataset;
const byId = (id) => document.getElementById(id);

// Children that are strings become text, so nothing that a user typed can become markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const notice = (text) => element("p", { className: "notice" }, text);
const linkTo = (href, ...words) => element("a", { href: ROOT + href }, ...words);

// Only for what the templates rendered, and so escaped.
const rendered = (html) => element("template", { innerHTML: html }).content;

function copyable(text) {
  const button = element("button", { type: "button" }, "Copy");
  button.dataset.copy = "";
  return element("div", { className: "copyable" }, element("pre", {}, text), button);
}

// Data comes as scripts, because a page that was opened from a folder may not fetch.
const loading = new Map();
const provide = (name, value) => loading.get(name).resolve(value);

function load(name) {
  if (!loading.has(name)) {
    const entry = {};
    loading.set(name, entry);
    entry.promise = new Promise((resolve, reject) => {
      entry.resolve = resolve;
      const onerror = () => {
        loading.delete(name);
        reject(new Error("A part of the site did not load. Check the connection, and reload the page."));
      };
      document.head.append(element("script", { src: ROOT + name, onerror }));
    });
  }
  return loading.get(name).promise;
}

async function ask(route, body) {
  const headers = { "Compat-View": "page", "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(`${ROOT}v1/${route}`, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer) throw new Error("The service did not answer. Try again.");
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Fills a box with what `make` gives. The old answer goes at once, so that it cannot be copied
// under the new question, and a slow answer never lands on top of a later one.
async function fill(box, make) {
  const turn = (box.turn = {});
  box.style.minHeight = `${box.offsetHeight}px`;
  box.ariaBusy = "true";
  box.replaceChildren();
  let made;
  try {
    made = await make();
  } catch (error) {
    made = [notice(error.message)];
  }
  if (box.turn !== turn) return;
  box.replaceChildren(...made);
  box.style.minHeight = "";
  box.ariaBusy = "false";
}

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = button.previousElementSibling;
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

for (const span of document.querySelectorAll("[data-size]")) span.style.flexGrow = span.dataset.size;

const daysOld = byId("newest") ? Math.floor((Date.now() - Date.parse(byId("newest").dateTime)) / 864e5) : 0;
if (daysOld > 30) {
  byId("main").prepend(notice(`The newest evidence here is ${daysOld} days old, so later releases are missing.`));
}
