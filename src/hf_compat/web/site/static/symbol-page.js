"use strict";

async function symbolAnswer(typed) {
  const name = asName(typed);
  if (!name) return [];
  if (!isName(name)) return [notice("Give a name such as trl.SFTConfig.max_seq_length, or its last part.")];
  const { roots, carried } = await load("symbols/releases.js");
  const among = (names) => element("ul", {}, ...names.slice(0, 30).map((each) => element("li", {}, symbolLink(each))));
  const none = (words, near) => [
    element("p", { className: "no-match" }, ...words),
    ...(near.length ? [element("p", {}, "Names like it:"), among(near)] : []),
  ];
  if (IS_SERVED && Object.hasOwn(roots, name.split(".")[0])) {
    const { strip, similar } = await ask(`symbol?${new URLSearchParams({ name })}`);
    if (/[pd]/.test(strip[1])) return drawStrips([strip]);
    return none([`No release is known to have ${name}.`], similar);
  }
  const strips = await carriedStrips(name);
  if (strips.length) return drawSome(strips, 8);
  const beyond = IS_SERVED
    ? ["For any other, give the whole dotted name."]
    : [element("code", {}, `compat symbol ${name}`), " looks through all names and more packages."];
  return none([`${name} is not among the main names of ${carried.join(", ")}. `, ...beyond], await namesStarting(name));
}

address.bind(byId("symbol"), ({ name }) => fill(byId("strips"), () => symbolAnswer(name)));
