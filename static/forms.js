// What every form needs.
"use strict";

{
  const TOKEN = "csrfmiddlewaretoken";
  const DOUBLE_CLICK_MILLISECONDS = 3_000;
  const sentAt = new WeakMap();

  // Signing in again, in any tab, replaces the cookie that the page's own token was made from.
  const currentToken = () => document.cookie.split("; ").findLast((each) => each.startsWith("csrftoken="))?.split("=")[1];

  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
    const isRepeat = performance.now() - sentAt.get(submitter ?? form) < DOUBLE_CLICK_MILLISECONDS;
    const question = submitter?.dataset.confirm ?? form.dataset.confirm;
    if (isRepeat || (question && !confirm(question))) event.preventDefault();
    else sentAt.set(submitter ?? form, performance.now());
  });

  document.addEventListener("formdata", ({ target: form, formData }) => {
    // Django checks the last token. The first stays, since it tells this form from a later one.
    if (formData.has(TOKEN) && currentToken()) formData.append(TOKEN, currentToken());
    // A field can belong to only one form, but a choice may apply to several.
    const choice = document.getElementById(form.dataset.alsoSend);
    if (choice) formData.set(choice.name, choice.value);
    // A link must mean the same moments anywhere. So a time is sent as it came, or with its zone.
    for (const field of form.querySelectorAll("[data-moment]")) {
      const isEdited = field.valueAsNumber !== Date.parse(`${field.defaultValue}Z`);
      if (!isEdited) formData.set(field.name, field.dataset.moment);
      else if (field.value) formData.set("tz", field.dataset.zone);
    }
    if (!form.matches("[data-omit-empty]")) return;
    // Keeps the addresses of filtered lists short enough to share.
    const entries = [...formData];
    for (const [name] of entries) formData.delete(name);
    for (const [name, value] of entries) if (value) formData.append(name, value);
  });

  // A filter shows what the address says. On Back, a browser would put in what was typed last.
  const filters = document.querySelectorAll("form[method=get]");
  for (const form of filters) form.setAttribute("autocomplete", "off");
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) for (const form of filters) form.reset();
  });

  const mistake = document.querySelector("main [aria-invalid=true], main .errorlist, main form .notice.error");
  if (mistake) {
    mistake.closest("details")?.setAttribute("open", "");
    if (mistake.tabIndex < 0) mistake.tabIndex = -1;
    mistake.focus({ preventScroll: true });
    mistake.scrollIntoView({ block: "center" });
  }
}
