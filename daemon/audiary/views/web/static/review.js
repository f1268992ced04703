import { redraw } from "./corrections.js";
import { find } from "./page.js";

// A sound that has been named makes room for the next, but not while the user is typing in another field.
let due = false;

async function update() {
  if (!due || find('.naming:is([data-state="typed"], [data-state="saving"], [data-state="failed"])')) return;
  const field = document.activeElement;
  if (field.matches("input") && !field.closest('[data-state="saved"]')) return;
  due = false;
  await redraw();
}

document.addEventListener("corrected", () => redraw());
document.addEventListener("named", () => {
  due = true;
  update();
});
