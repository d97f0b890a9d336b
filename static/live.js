// Polls for changes, and swaps in live regions without taking anything from the reader.
// The other half is dashboard/pages/live.py.
"use strict";

{
  const poll = document.getElementById("poll");
  const shown = new WeakMap();
  let isHolding = false;
  let refocus = null;

  const say = (text, state = "") => {
    if (poll.textContent !== text) poll.textContent = text;
    poll.className = `liveness ${state}`;
  };

  const isEdited = (field) =>
    field.matches("select")
      ? field.selectedIndex !== Math.max([...field.options].findIndex((o) => o.defaultSelected), 0)
      : field.matches("[type=checkbox], [type=radio]")
        ? field.checked !== field.defaultChecked
        : field.value !== field.defaultValue;

  const hasSelection = (region) => {
    const selection = getSelection();
    return !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(region);
  };

  const twinOf = (link, within) =>
    [...within.querySelectorAll("a")].find((a) => a.getAttribute("href") === link.getAttribute("href"));

  const isInUse = (region, incoming) => {
    const focused = document.activeElement;
    const holdsFocus = region.contains(focused) && focused !== region;
    return (
      hasSelection(region) ||
      (holdsFocus && !(focused.matches("a") && twinOf(focused, incoming))) ||
      region.querySelector("details[open]") ||
      [...region.querySelectorAll("input, select, textarea")].some(isEdited)
    );
  };

  poll.addEventListener("htmx:configRequest", (event) => {
    if (document.hidden) return event.preventDefault();
    event.detail.headers["X-Revision"] = poll.dataset.revision;
    isHolding = false;
  });

  document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
    const { target: region, fragment: incoming } = detail;
    const isSame = (shown.get(region) ?? region.innerHTML) === incoming.innerHTML;
    const isHeld = !isSame && isInUse(region, incoming);
    isHolding ||= Boolean(isHeld);
    detail.shouldSwap = !isSame && !isHeld;
    if (!detail.shouldSwap) return;
    shown.set(region, incoming.innerHTML);
    if (region.contains(document.activeElement)) refocus = [document.activeElement, region];
  });

  poll.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (!detail.successful) return say("Server out of reach", "lost");
    if (refocus) twinOf(...refocus)?.focus({ preventScroll: true });
    refocus = null;
    // A region that was held back is asked for again, by keeping the old revision.
    const revision = detail.xhr.getResponseHeader("X-Revision");
    if (revision && !isHolding) poll.dataset.revision = revision;
    if (isHolding) say("Paused while you read", "paused");
    else say("Live");
    if (detail.xhr.status === 200) document.dispatchEvent(new Event("refreshed"));
  });

  document.addEventListener("visibilitychange", () => htmx.trigger(poll, "resume"));
}
