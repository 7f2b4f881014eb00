"use strict";

{
  const [form, variants] = [byId("paste"), byId("variant")];
  // What was pasted stays in the history entry, and out of the address.
  const secret = ["text", "script", "asked"];
  const boxes = () => ({ text: byId("text").value, script: byId("script").value });

  function question(route, { model, variant, task, python }) {
    const [text, script] = [address.get("text") ?? "", address.get("script") ?? ""];
    if (route === "diagnose") return { log: text };
    const ownVariant = variants.selectedOptions[0].dataset.model === model ? variant : null;
    return { requirements: text, script, model, variant: ownVariant, tasks: task ? [task] : [], python: python || null };
  }

  // An edit takes the answer away, since it was for other text. Back brings both again.
  for (const box of [byId("text"), byId("script")]) {
    address.onTyping(box, () => address.set({ ...boxes(), asked: "" }, { typedIn: "boxes", secret }));
    address.watch([box.id], (text) => box.value !== (text ?? "") && (box.value = text ?? ""));
  }

  let askAgain, answered;
  function show(choice, unknown) {
    for (const option of variants.querySelectorAll("[data-model]")) {
      option.hidden = option.disabled = option.dataset.model !== choice.model;
    }
    variants.labels[0].hidden = !variants.querySelector("[data-model]:enabled") && variants.selectedIndex >= 0;
    const route = address.get("asked");
    askAgain = () =>
      fill(byId("answer"), async () => {
        if (unknown.length || !["check", "diagnose"].includes(route)) return unknown.map(notice);
        return [rendered((await ask(route, question(route, choice))).html)];
      });
    answered = askAgain();
  }
  address.bind(form, show, secret);

  form.addEventListener("submit", async (event) => {
    const before = answered;
    address.set({ ...boxes(), asked: event.submitter.value }, { secret, inPlace: history.state?.typedIn === "boxes" });
    await (answered === before ? askAgain() : answered);
    byId("answer").scrollIntoView({ block: "nearest" });
  });
}
