"use strict";

{
  const releases = JSON.parse(byId("releases").textContent);

  // The menus of releases follow the library, so they are filled before they are read.
  address.watch(["package"], (asked) => {
    const own = releases[asked] ?? releases[byId("package").options[0].value];
    const options = (names, usual) => names.map((each) => new Option(each, each, each === usual, each === usual));
    byId("old").replaceChildren(...options(own.slice(1), own[Math.min(IS_SERVED ? 20 : 3, own.length - 1)]));
    byId("new").replaceChildren(...options(IS_SERVED ? own : own.slice(0, 1), own[0]));
  });
  // Releases of the last library must not go into the address with the next.
  byId("package").addEventListener("change", (event) => {
    event.stopImmediatePropagation();
    address.set({ package: event.target.value, old: "", new: "" });
  });

  async function changesFor(choice) {
    if (IS_SERVED) return (await ask(`changes?${new URLSearchParams(choice)}`)).html;
    return (await load(`changes/${choice.package}.js`))[`${choice.old}..${choice.new}`];
  }

  address.bind(byId("jump"), (choice, unknown) =>
    fill(byId("answer"), async () => (unknown.length ? unknown.map(notice) : [rendered(await changesFor(choice))])),
  );
}
