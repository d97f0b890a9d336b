// Brings an import's preview up to date when a menu changes, without loading the page again.
"use strict";

{
  const POLL_MILLISECONDS = 250;
  const current = () => document.getElementById("preview");
  // What the user has changed while the server was still reading.
  const later = new Map();
  let isBusy = false;

  const read = async (options) => {
    const response = await fetch(location.href, options);
    if (!response.ok) throw new Error(response.statusText);
    return new DOMParser().parseFromString(await response.text(), "text/html");
  };

  const show = (form) => {
    const focused = document.activeElement;
    // A text may be half typed, and so has had no change event yet.
    if (focused.form === current() && focused.type === "text") {
      if (focused.value !== form.elements[focused.name].value) later.set(focused.name, focused.value);
    }
    const alerts = current().elements.alerts?.checked;
    current().replaceWith(form);
    if (form.elements.alerts && alerts !== undefined) form.elements.alerts.checked = alerts;
    for (const [name, value] of later) if (form.elements[name]) form.elements[name].value = value;
    if (focused.id) document.getElementById(focused.id)?.focus({ preventScroll: true });
  };

  const update = async () => {
    isBusy = true;
    try {
      do {
        later.clear();
        current().classList.add("busy");
        if (current().elements.import) current().elements.import.disabled = true;
        let page = await read({ method: "POST", body: new FormData(current()) });
        while (page.getElementById("import-progress")) {
          await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
          page = await read();
        }
        const form = page.getElementById("preview");
        if (!form) throw new Error("The preview is gone.");
        show(form);
      } while (later.size);
    } catch {
      // The page itself says what is wrong, such as that the sign-in has ended.
      location.reload();
    }
    isBusy = false;
  };

  document.addEventListener("change", ({ target }) => {
    if (target.form !== current() || target.name === "alerts") return;
    if (isBusy) later.set(target.name, target.value);
    else update();
  });
}
