"use strict";

// On the static site, an error is looked up by its words. The keys and the answer for each come
// from site/error_keys.py, which asks `compat diagnose`. Nothing here weighs one cause against another.

const LINES_READ = 5000;
const EXCEPTION = /([A-Za-z\d]*(?:Error|Exception|Invalid))[*`]* ?: /g;

// As words_of in rules/signatures.py.
function wordsOf(text) {
  const names = text.replaceAll("\\_", "_").toLowerCase().match(/[a-z0-9]+(?:_+[a-z0-9]+)*/g);
  return (names ?? []).map((each) => (/^\d+$/.test(each) ? "0" : each));
}

// Each exception's kind and message. A short paste that names none is taken for a bare message.
function exceptionsIn(lines) {
  const found = lines.flatMap((line, index) =>
    [...(/^\W*raise\b/.test(line) ? [] : line.matchAll(EXCEPTION))].map((each) => ({
      kind: each[1],
      message: [line.slice(each.index + each[0].length), ...lines.slice(index + 1, index + 3)].join(" ").trim(),
    })),
  );
  return found.length || lines.length > 3 ? found : [{ kind: "", message: lines.join(" ").trim() }];
}

function hitsFor(keys, { kind, message }, paths) {
  const words = wordsOf(message).slice(0, 30);
  for (; words.length; words.pop()) {
    const hits = Object.hasOwn(keys, words.join(" ")) ? keys[words.join(" ")] : [];
    const fitting = hits.filter(
      ([raised, through]) => [raised, ""].includes(kind) && (!paths || through.every((each) => paths.includes(`/${each}/`))),
    );
    if (fitting.length) return fitting;
  }
  return [];
}

function symbolIn(wordings, { message }) {
  const parts = wordings.map((each) => message.match(`^${each}`)?.groups).find(Boolean) ?? {};
  return [parts.owner, parts.function, parts.name].filter((each) => each && each !== "__init__").join(".");
}

async function lookUp(text) {
  const data = await load("data.js");
  const lines = text.replace(/\x1b\[[\d;]*m/g, "").split(/\r?\n/).slice(-LINES_READ).map((each) => each.slice(0, 1000));
  const paths = lines.filter((each) => /\.py["']?(, line |:)\d/.test(each)).join("\n").replaceAll("\\", "/");
  const [sure, possible, notes, symbols] = [new Set(), new Set(), new Set(), new Set()];
  for (const exception of exceptionsIn(lines)) {
    const phrased = data.phrases.filter(([phrases]) => phrases.every((each) => exception.message.includes(each)));
    const hits = phrased.length ? [] : hitsFor(data.keys, exception, paths);
    for (const [, , html, isSure] of hits) (isSure ? sure : possible).add(html);
    for (const [, answers, note] of phrased) {
      answers.forEach((each) => sure.add(each));
      if (note) notes.add(note);
    }
    if (!hits.length) symbols.add(symbolIn(data.symbols, exception));
  }
  const told = [...notes].map((each) => element("p", {}, each));
  if (sure.size) return [...[...sure].map(rendered), ...told];

  const strips = (await Promise.all([...symbols].filter(Boolean).slice(-3).map(carriedStrips))).flat();
  const changing = strips.filter(([, states]) => /[mu]/.test(states)).slice(0, 3);
  const shown = [element("p", { className: "no-match" }, element("b", {}, "No known error matches.")), ...told];
  if (changing.length) {
    shown.push(element("p", {}, "The name that it mentions is in only some releases:"), ...(await drawStrips(changing)));
  }
  if (possible.size) {
    const summary = element("summary", {}, `Any code can raise this message. It has been seen with ${possible.size} of the known causes.`);
    shown.push(element("details", {}, summary, ...[...possible].map(rendered)));
  }
  const command = element("code", {}, "compat diagnose train.log");
  return told.length ? shown : [...shown, element("p", {}, "This site looks up the message alone. ", command, " also reads the traceback.")];
}
