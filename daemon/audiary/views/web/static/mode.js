import { change } from "./page.js";

// The switch shows the new mode only when the daemon reports it.
document.addEventListener("click", ({ target }) => {
  const mode = target.closest("[data-mode]")?.dataset.mode;
  if (mode) change({ command: "mode", mode });
});
