"use strict";

address.bind(
  byId("filters"),
  (choice, unknown) => {
    const typed = address.get("error")?.trim() ?? "";
    const words = looksLikeAnError(typed) && !isAFragment(typed) ? "" : typed;
    const items = [...byId("listed").children];
    for (const item of items) {
      item.hidden =
        unknown.length > 0 ||
        (choice.package && !item.dataset.packages.split(" ").includes(choice.package)) ||
        (choice.kind && item.dataset.kind !== choice.kind) ||
        !hasWords(item.textContent, words);
    }
    const shown = items.filter((each) => !each.hidden).length;
    const count = shown === items.length ? `All ${shown}` : `${shown} of ${items.length}`;
    byId("count").textContent = unknown[0] ?? (shown ? `${count}, the most often seen first` : "No known error matches these filters.");
  },
  ["error"],
);
