"use strict";

const valueOf = (id) => document.getElementById(id).value;

function checked(answer) {
  const subject = ` ${answer.model}, ${answer.tasks.join(" + ")}, on Python ${answer.python}`;
  return [
    element("p", {}, verdictMark(answer.verdict), subject),
    element(
      "dl",
      {},
      ...definitions([
        ["Findings", ...answer.findings.map((each) => `${each.error} (${each.basis}: ${each.where})`)],
        ["Fix", answer.fix && element("code", {}, `${answer.fix.install}  # ${answer.fix.verdict}`)],
        ["Note", ...answer.notes, answer.staleness],
        ["Warnings", ...answer.warnings.map((each) => `${each.id}: ${each.text}`)],
        ["Not covered", answer.not_covered.join(" ")],
      ]),
    ),
  ];
}

function diagnosed(answer) {
  const matches = answer.matches.map((each) =>
    element(
      "dl",
      { className: "result" },
      ...definitions([
        ["Error", element("code", {}, each.error)],
        ["Cause", each.summary],
        ["You have it if", answer.matches.length > 1 && each.sign],
        ["Fix", each.fix],
        ["Evidence", each.kind !== "message" && element("a", { href: `errors/${each.id}.html` }, each.id)],
      ]),
    ),
  );
  return [...matches, ...answer.notes.map((each) => element("p", {}, each))];
}

document.getElementById("paste").addEventListener("submit", async (event) => {
  event.preventDefault();
  const route = event.submitter.value;
  const versions = { requirements: valueOf("text"), model: valueOf("model"), python: valueOf("python") || null };
  const body = JSON.stringify(route === "check" ? versions : { log: valueOf("text") });
  let shown;
  try {
    const response = await fetch(`v1/${route}`, { method: "POST", headers: { "content-type": "application/json" }, body });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    shown = (route === "check" ? checked : diagnosed)(answer);
  } catch (error) {
    shown = [element("p", { className: "notice" }, error.message)];
  }
  document.getElementById("answer").replaceChildren(...shown);
});
