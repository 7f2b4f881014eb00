"use strict";

{
  const [form, box, variants] = [byId("paste"), byId("text"), byId("variant")];
  // What was pasted stays in the history entry, and out of the address.
  const secret = ["text", "asked"];

  function question({ model, variant, task, python }) {
    const ownVariant = variants.selectedOptions[0].dataset.model === model ? variant : null;
    return { text: address.get("text") ?? "", model, variant: ownVariant, tasks: task ? [task] : [], python: python || null };
  }

  // An edit takes the answer away, since it was for other text. Back brings both again.
  address.onTyping(box, () => address.set({ text: box.value, asked: "" }, { typedIn: "box", secret }));
  address.watch(["text"], (text) => box.value !== (text ?? "") && (box.value = text ?? ""));

  let askAgain, answered;
  function show(choice, unknown) {
    for (const option of variants.querySelectorAll("[data-model]")) {
      option.hidden = option.disabled = option.dataset.model !== choice.model;
    }
    variants.labels[0].hidden = !variants.querySelector("[data-model]:enabled") && variants.selectedIndex >= 0;
    askAgain = () =>
      fill(byId("answer"), async () => {
        if (unknown.length || !address.get("asked")) return unknown.map(notice);
        return [rendered((await ask("paste", question(choice))).html)];
      });
    answered = askAgain();
  }
  address.bind(form, show, secret);

  form.addEventListener("submit", async () => {
    const before = answered;
    address.set({ text: box.value, asked: "yes" }, { secret, inPlace: history.state?.typedIn === "box" });
    await (answered === before ? askAgain() : answered);
    byId("answer").scrollIntoView({ block: "nearest" });
  });
}
