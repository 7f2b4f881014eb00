"use strict";

const errorBox = document.getElementById("error");
const LONGEST_SHARED = 300;

// As words_of in advisor/diagnosing/signatures.py.
function wordsOf(text) {
  const plain = text.replace(/\x1b\[[\d;]*m/g, "").replaceAll("\\_", "_").toLowerCase();
  return (plain.match(/[a-z0-9]+(?:_+[a-z0-9]+)*/g) ?? []).map((each) => (/^\d+$/.test(each) ? "0" : each));
}

function causesOf(text) {
  const words = wordsOf(text);
  const typed = ` ${words.join(" ")} `;
  const exact = MATRIX.causes.flatMap((cause) => {
    const said = cause.signatures.find(([wording, owner]) => typed.includes(`${owner} ${wording} `));
    return said ? [{ ...cause, isCommonplace: said[2] }] : [];
  });
  if (exact.length || words.length > 12) return exact.sort((a, b) => a.isCommonplace - b.isCommonplace);
  return MATRIX.causes.filter((cause) => {
    const own = wordsOf(`${cause.title} ${cause.summary}`).join(" ");
    return words.every((word) => own.includes(word));
  });
}

function showCauses() {
  const found = document.getElementById("found");
  if (!wordsOf(errorBox.value).length) return found.replaceChildren();
  const items = causesOf(errorBox.value).slice(0, 8).map((cause) =>
    element(
      "li",
      {},
      element("a", { href: cause.url }, cause.title),
      element("div", {}, cause.summary),
      cause.isCommonplace ? "Any code can raise this. compat diagnose also reads the traceback." : "",
    ),
  );
  const none = element("p", {}, "No known error matches. compat check --run tests your own versions.");
  found.replaceChildren(items.length ? element("ul", { className: "causes" }, ...items) : none);
}

errorBox.addEventListener("input", () => {
  const short = errorBox.value.length <= LONGEST_SHARED ? errorBox.value : "";
  history.replaceState(null, "", `#${new URLSearchParams({ error: short })}`);
  showCauses();
});
errorBox.value = new URLSearchParams(location.hash.slice(1)).get("error") ?? errorBox.value;
showCauses();
