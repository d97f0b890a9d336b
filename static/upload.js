// Sends files in slices, so that their size does not matter and an interrupted one can go on.
// The other half is dashboard/pages/screens/transfer.py.
"use strict";

{
  const ATTEMPTS = 8;
  const DATA_FILE = /\.(jsonl?|ndjson|[ct]sv|xlsx|parquet|eval)(\.gz)?$/i;
  const form = document.getElementById("upload");
  const status = document.getElementById("upload-status");
  const button = form.querySelector("button");
  // forms.js adds the current token to a form's data.
  const csrf = () => ({ "X-CSRFToken": new FormData(form).getAll("csrfmiddlewaretoken").at(-1) });

  const say = (text, kind = "") => {
    Object.assign(status, { textContent: text, className: `notice ${kind}`, hidden: !text });
  };
  const refresh = () => htmx.trigger("#poll", "resume");
  const warn = (event) => event.preventDefault();

  const post = async (url, body) => {
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      const response = await fetch(url, { method: "POST", headers: csrf(), body }).catch(() => null);
      if (response?.redirected || response?.status === 403) throw new Error("sign in again");
      if (response?.ok) return response.json();
      if (response?.status === 413) throw new Error("a proxy refuses requests of 2 MiB");
      if (response?.status < 500) throw new Error(`the server answered ${response.status}`);
      await new Promise((resolve) => setTimeout(resolve, attempt * 1000));
    }
    throw new Error("the server is out of reach");
  };

  // The files travel as one stream, since they are read together.
  const send = async (files) => {
    const all = new Blob(files);
    const start = new URLSearchParams({
      files: JSON.stringify(files.map((file) => [file.webkitRelativePath || file.name, file.size])),
      version: Math.max(...files.map((file) => file.lastModified)),
    });
    say("Uploading. Keep this page open until the files have arrived.");
    let next = await post(form.dataset.begin, start);
    refresh();
    while (next.url) next = await post(next.url, await all.slice(next.start, next.end).arrayBuffer());
    return next.page;
  };

  const upload = async (files) => {
    button.disabled = true;
    addEventListener("beforeunload", warn);
    try {
      const page = await send(files);
      removeEventListener("beforeunload", warn);
      form.reset();
      say("");
      location.assign(page + location.search);
    } catch (error) {
      say(`The upload was interrupted: ${error.message}. Choose the same files to go on.`, "error");
    } finally {
      button.disabled = false;
      removeEventListener("beforeunload", warn);
    }
  };

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    upload([...form.elements.files.files]);
  });

  // A folder also holds checkpoints, notes and hidden files.
  const folder = document.getElementById("folder");
  folder.parentElement.hidden = false;
  folder.addEventListener("change", () => {
    const isData = ({ webkitRelativePath: path }) => DATA_FILE.test(path) && !path.includes("/.");
    const files = [...folder.files].filter(isData);
    if (files.length) upload(files);
    else say("This folder has no CSV, JSON, .xlsx, Parquet or .eval file.", "error");
  });

  // Stopping one import must not load the page again, which would interrupt an upload.
  document.getElementById("stop").addEventListener("submit", async (event) => {
    event.preventDefault();
    event.submitter.blur();
    await fetch(event.submitter.formAction, { method: "POST", headers: csrf() });
    refresh();
  });
}
