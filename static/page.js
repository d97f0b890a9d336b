// Small conveniences for every page.
"use strict";

{
  // The server shows times in the zone that this cookie names.
  const zone = encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone);
  const isKnown = () => document.cookie.split("; ").includes(`diversity_zone=${zone}`);
  if (!isKnown()) {
    document.cookie = `diversity_zone=${zone}; path=/; max-age=31536000; samesite=lax`;
    // Only a page that polls its own address is sure to be safe to load again.
    const poll = document.getElementById("poll")?.getAttribute("hx-get");
    if (isKnown() && poll === location.pathname + location.search) location.reload();
  }
  const zones = ["UTC", ...Intl.supportedValuesOf("timeZone")];
  document.getElementById("zones")?.append(...zones.map((name) => new Option(name)));

  // On a phone these start folded, so that what the page is about comes first.
  if (matchMedia("(max-width: 700px)").matches) {
    for (const fold of document.querySelectorAll("[data-fold-on-phone]")) fold.open = false;
  }

  // Back and a reload find the folds as they were left, so that a way into the evidence is not lost.
  const folds = [...document.querySelectorAll("details:is(.more, .claim):not(:has([hx-get]))")];
  for (const [at, fold] of folds.entries()) {
    fold.open = history.state?.open?.[at] ?? fold.open;
    fold.addEventListener("toggle", () => history.replaceState({ open: folds.map((each) => each.open) }, ""));
  }

  const closeMenus = (except) => {
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
  };

  const copy = async (button) => {
    const code = button.previousElementSibling;
    // The clipboard needs HTTPS or localhost; elsewhere the text is selected instead.
    if (!navigator.clipboard) return getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };

  document.addEventListener("click", ({ target, ctrlKey, metaKey }) => {
    closeMenus(target.closest(".menu"));
    if (target.matches("[data-copy]")) copy(target);
    const row = target.closest(".batches tbody tr");
    if (!row || target.closest("a") || !getSelection().isCollapsed) return;
    const link = row.querySelector("a");
    if (ctrlKey || metaKey) open(link.href);
    else link.click();
  });

  document.addEventListener("keydown", ({ key, target }) => {
    if (key !== "Escape") return;
    target.closest(".menu[open]")?.querySelector("summary").focus();
    closeMenus();
  });
}
