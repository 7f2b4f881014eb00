"use strict";

const MOST_TITLES = 5;
const looksLikeAnError = (text) => /(Error|Exception)\W*:|\S\s*\n\s*\S/.test(text) || text.trim().split(/\s+/).length > 4;
// A part of one line of an error, without its type.
const isAFragment = (text) => /^[^\n]*['"`‘“]\w[^\n]*$/.test(text) && !/(Error|Exception)\W*:/.test(text) && text.split(/\s+/).length < 8;
const squashed = (text) => text.toLowerCase().replace(/[^a-z0-9]/g, "");

function hasWords(text, typed) {
  const lower = text.toLowerCase();
  return typed.toLowerCase().split(/[\s'"`‘’“”]+/).every((word) => lower.includes(word));
}

function modelsLike(typed) {
  const names = (option) => [option.value, ...(option.dataset.aliases?.split(" ") ?? [])];
  const options = [...byId("model").options].filter((each) => names(each).some((name) => squashed(name).includes(squashed(typed))));
  return options.map((each) => each.value);
}

const diagnosis = async (log) => (IS_SERVED ? [rendered((await ask("diagnose", { log })).html)] : lookUp(log));

// A few words may be a model, a symbol, or a part of an error.
async function byName(typed) {
  const section = (title, ...parts) => [element("h2", {}, title), ...parts];
  const models = squashed(typed) ? modelsLike(typed) : [];
  const chips = models.map((each) => element("li", {}, linkTo(`models/${each}.html`, each)));
  const strips = isName(asName(typed)) && !models.includes(typed) ? await carriedStrips(asName(typed)) : [];
  const titles = (await load("data.js")).titles.filter(([title, summary]) => hasWords(`${title} ${summary}`, typed));
  // A name in quotes comes from an error, for which the index may have no page.
  const quoted = typed.match(/['"`‘“]([A-Za-z_][\w.]*)/)?.[1];
  if (quoted) strips.push(...(await carriedStrips(quoted)).filter(([, states]) => /m/.test(states)));
  const causes = titles
    .slice(0, MOST_TITLES)
    .map(([title, summary, link]) => element("li", {}, Object.assign(linkTo(link, title), { className: "title" }), element("p", {}, summary)));
  const all = linkTo(`errors.html#${new URLSearchParams({ error: typed })}`, `All ${titles.length} errors that mention it`);
  const shown = [
    ...(chips.length ? section("Models", element("ul", { className: "chips" }, ...chips)) : []),
    ...(strips.length ? section("Symbols", ...(await drawSome(strips, 2))) : []),
    ...(causes.length ? section("Errors", element("ul", { className: "causes" }, ...causes)) : []),
    ...(titles.length > MOST_TITLES ? [element("p", {}, all)] : []),
  ];
  if (shown.length) return shown;
  const further = linkTo(`symbols.html#${new URLSearchParams({ name: typed })}`, "Look for symbols like it.");
  return [element("p", { className: "no-match" }, "No model, symbol or known error matches. ", isName(typed) ? further : "")];
}

{
  const box = byId("error");
  address.onTyping(box, () => address.set({ error: box.value }, { typedIn: "error" }));
  address.watch(["error"], (text) => {
    const typed = text?.trim() ?? "";
    if (box.value !== (text ?? "")) box.value = text ?? "";
    box.rows = Math.min(Math.max(typed.split("\n").length, 2), 8);
    fill(byId("found"), () => {
      if (isAFragment(typed)) return byName(typed);
      if (looksLikeAnError(typed)) return diagnosis(typed);
      // On the page of errors, a few words filter the list.
      return typed && !byId("listed") ? byName(typed) : [];
    });
  });
}
