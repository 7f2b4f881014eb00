"use strict";

// The address is the one place for a page's state. Controls write to it, and all that is shown
// is drawn from it, so Back, Forward, a reload and a shared link cannot disagree with the page.
// Text that is too long for an address is kept in the same history entry.
const address = (() => {
  const LONGEST_SHARED = 300;
  const watchers = [];
  const notify = () => watchers.forEach((each) => each());
  const asked = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
  const get = (name) => asked().get(name) ?? history.state?.kept?.[name] ?? null;

  // Further typing in one field changes its entry, and anything else adds one.
  function set(changes, { typedIn = "", secret = [], inPlace = false } = {}) {
    const shared = asked();
    const kept = { ...history.state?.kept };
    if (Object.entries(changes).every(([name, value]) => (get(name) ?? "") === value)) return notify();
    for (const [name, value] of Object.entries(changes)) {
      const isKept = secret.includes(name) || value.length > LONGEST_SHARED;
      if (value && !isKept) shared.set(name, value);
      else shared.delete(name);
      if (value && isKept) kept[name] = value;
      else delete kept[name];
    }
    const replaces = inPlace || (typedIn && typedIn === history.state?.typedIn);
    history[replaces ? "replaceState" : "pushState"]({ kept, typedIn }, "", `#${shared}`);
    notify();
  }

  // Calls `show` now, and whenever one of the names changes.
  function watch(names, show) {
    let last;
    const check = () => {
      const values = names.map(get);
      if (last && values.every((each, index) => each === last[index])) return;
      last = values;
      show(...values);
    };
    watchers.push(check);
    check();
  }

  function onTyping(field, write) {
    let timer;
    const flush = () => {
      if (timer) write();
      timer = clearTimeout(timer);
    };
    field.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(flush, 250);
    });
    field.addEventListener("change", flush);
  }

  const optionFor = (menu, value) =>
    [...menu.options].find((each) => each.value === value) ??
    [...menu.options].find((each) => each.dataset.aliases?.split(" ").includes(value.toLowerCase()));

  // Ties a form's named controls to the address. `show` gets their values, and a message for
  // each name in the address that its menu lacks.
  function bind(form, show, alsoOn = []) {
    const controls = [...form.elements].filter((each) => each.name);
    const isMenu = (control) => control.tagName === "SELECT";
    const whole = (from) => Object.fromEntries(from.map((each) => [each.name, each.value]));
    const write = (options) => set(whole(controls.filter((each) => each.selectedIndex !== -1)), options);
    for (const control of controls) {
      if (isMenu(control)) control.addEventListener("change", () => write());
      else onTyping(control, () => write({ typedIn: control.name }));
    }
    form.addEventListener("submit", (event) => event.preventDefault());
    watch([...controls.map((each) => each.name), ...alsoOn], () => {
      const unknown = [];
      for (const control of controls) {
        const value = get(control.name);
        if (!isMenu(control)) {
          if (control.value !== (value ?? "")) control.value = value ?? "";
          continue;
        }
        const usual = [...control.options].find((each) => each.defaultSelected) ?? control.options[0];
        control.selectedIndex = (value ? optionFor(control, value) : usual)?.index ?? -1;
        if (control.selectedIndex < 0) {
          const label = control.labels[0].firstChild.textContent.trim();
          unknown.push(`The address names an unknown ${control.name}, “${value}”. Choose one under ${label}.`);
        }
      }
      show(whole(controls), unknown);
    });
  }

  // A link to a part of this page must not wipe the choice out of the address.
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href*='#']");
    const page = (path) => path.replace(/index\.html$/, "");
    const isHere = link && link.host === location.host && page(link.pathname) === page(location.pathname);
    if (!isHere || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (link.hash.includes("=")) return set(Object.fromEntries(new URLSearchParams(link.hash.slice(1))));
    const part = document.getElementById(link.hash.slice(1));
    part.tabIndex = -1;
    part.focus({ preventScroll: true });
    part.scrollIntoView();
  });
  addEventListener("popstate", notify);

  return { get, set, watch, bind, onTyping };
})();
