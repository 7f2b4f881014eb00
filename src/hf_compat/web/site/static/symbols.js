"use strict";

const STATES = {
  p: ["passed", "✓ has it"],
  d: ["mixed", "✓ deprecated"],
  m: ["failed", "✕ lacks it"],
  u: ["outside", "? cannot be read"],
};

// As shard_of in site/symbols.py.
const shardOf = (last) => `${last.toLowerCase().replace(/^_+/, "")}__`.slice(0, 2).replace(/[^a-z]/g, "_");
const shardFor = (name) => load(`symbols/${shardOf(name.split(".").at(-1))}.js`);
const asName = (text) => text.trim().replace(/^from\s+(\S+)\s+import\s+/, "$1.").replace(/^import\s+|\(\)$/g, "");
const isName = (text) => /^[A-Za-z_][\w-]*(\.[A-Za-z_]\w*)*$/.test(text);
const shortestFirst = ([a], [b]) => a.split(".").length - b.split(".").length || a.length - b.length;
const symbolLink = (name) => linkTo(`symbols.html#name=${encodeURIComponent(name)}`, name);

// The names that end as this one does, and hold its other parts. A whole name stands for itself.
async function carriedStrips(name) {
  const strips = await shardFor(name);
  const wanted = name.toLowerCase().split(".");
  const exact = strips.filter(([each]) => each === name);
  const like = strips.filter(([each]) => {
    const parts = each.toLowerCase().split(".");
    return parts.at(-1) === wanted.at(-1) && wanted.every((part) => parts.includes(part));
  });
  return exact.length ? exact : like.sort(shortestFirst);
}

async function namesStarting(name) {
  const start = name.toLowerCase().split(".").at(-1);
  const strips = (await shardFor(name)).filter(([each]) => each.toLowerCase().split(".").at(-1).startsWith(start));
  return strips.sort(shortestFirst).map(([each]) => each);
}

async function drawStrips(strips) {
  const { roots, releases } = await load("symbols/releases.js");
  return strips.map(([name, states, replacement, defaults]) => {
    const left = [...releases[roots[name.split(".")[0]]]];
    const spans = [...states.matchAll(/(\D)(\d+)/g)].map(([, letter, count]) => {
      const [[className, words], run] = [STATES[letter], left.splice(0, count)];
      const range = run.length > 1 ? `${run[0]} to ${run.at(-1)}` : run[0];
      const span = element("li", { className }, element("b", {}, range), " ", words);
      span.style.flexGrow = count;
      return span;
    });
    const advice = replacement && element("p", {}, "Use ", element("code", {}, replacement), " in its place.");
    const title = element("p", { className: "title" }, symbolLink(name));
    const values = Object.entries(defaults).map(([first, value]) => `${value} from ${first}`).join(", ");
    const history = values && element("p", { className: "defaults" }, `Default: ${values}.`);
    return element("article", { className: "symbol" }, title, element("ol", { className: "strip" }, ...spans), history, advice);
  });
}

// The strips of the first few, and links to the rest.
async function drawSome(strips, most) {
  const rest = strips.slice(most).map(([name]) => element("li", {}, symbolLink(name)));
  const more = element("details", {}, element("summary", {}, `${rest.length} more`), element("ul", {}, ...rest));
  return [...(await drawStrips(strips.slice(0, most))), rest.length ? more : ""];
}
