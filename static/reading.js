// The batch page: shows grades on whichever answers are open, and says when a fetch has failed.
"use strict";

{
  const showGrades = () => {
    const grades = JSON.parse(document.getElementById("grades").textContent);
    for (const answer of document.querySelectorAll("[data-position]")) {
      const correct = grades.correct[answer.dataset.position];
      const [text, tone] = { true: ["✓ Right", "good"], false: ["✗ Wrong", "bad"] }[correct] ?? ["", ""];
      const chip = answer.querySelector(".grade");
      if (chip.textContent !== text) chip.textContent = text;
      chip.className = `chip grade ${tone}`;
      for (const button of answer.querySelectorAll("[name=grade]")) {
        if (button.value === "back") button.hidden = grades.late[answer.dataset.position] === null;
        else button.setAttribute("aria-pressed", correct === (button.value === "right"));
      }
    }
  };

  showGrades();
  document.addEventListener("refreshed", showGrades);
  document.addEventListener("htmx:afterSettle", showGrades);

  // htmx looks for the pressed button when a queued request leaves, and by then it may be gone.
  const pressed = new WeakMap();
  document.addEventListener("submit", ({ target, submitter }) => pressed.set(target, submitter), true);
  document.addEventListener("htmx:configRequest", ({ target, detail }) => {
    const button = target.matches(".grading") && pressed.get(target);
    if (button) detail.parameters[button.name] = button.value;
  });

  document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
    if (detail.successful) return;
    if (target.matches(".fetch")) target.textContent = "This could not be fetched. Close it and open it to try again.";
    if (target.matches(".grading")) target.querySelector(".offer").textContent = "The grade was not saved. Try again.";
  });
}
