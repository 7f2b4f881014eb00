"use strict";

const choices = { model: document.getElementById("model"), task: document.getElementById("task") };

function showAnswer() {
  const [model, task] = [choices.model.value, choices.task.value];
  const answer = MATRIX.answers[`${model} ${task}`];
  const verdict = document.getElementById("verdict");
  const details = document.getElementById("details");
  document.getElementById("pins").hidden = !answer?.install;
  if (!answer) {
    verdict.replaceChildren(verdictMark("untested"), ` No probe covers ${task} for ${model}.`);
    details.replaceChildren();
    return;
  }
  const remedy = answer.verdict === "verified" && answer.advice.length ? ", with the advice below" : "";
  const subject = ` ${model}, ${task}, on Python ${answer.python} and Linux${remedy}`;
  verdict.replaceChildren(verdictMark(answer.verdict), subject);
  document.getElementById("install").textContent = answer.install ?? "";
  const faults = answer.warnings.filter((each) => each.kind !== "hazard");
  details.replaceChildren(
    ...definitions([
      ["Note", ...answer.notes],
      ["Why not newer", answer.why_not_newer?.text],
      ["Advice", ...answer.advice.map((each) => each.text)],
      ["Warnings", ...faults.map((each) => `${each.id}: ${each.text}`)],
      [
        "Evidence",
        answer.stack && element("a", { href: `stacks/${answer.stack}.html` }, "The run and its lock"),
        element("a", { href: `models/${model}.html` }, `${model} on every transformers release`),
      ],
      ["Not covered", answer.not_covered.join(" ")],
    ]),
  );
}

function readAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  for (const [name, select] of Object.entries(choices)) {
    if ([...select.options].some((each) => each.value === asked.get(name))) {
      select.value = asked.get(name);
    }
  }
  showAnswer();
}

for (const select of Object.values(choices)) {
  select.addEventListener("change", () => {
    const asked = new URLSearchParams({ model: choices.model.value, task: choices.task.value });
    history.replaceState(null, "", `#${asked}`);
    showAnswer();
  });
}
addEventListener("hashchange", readAddress);
readAddress();
