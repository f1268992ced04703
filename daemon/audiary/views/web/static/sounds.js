import { edit, redraw } from "./corrections.js";
import { find, reread } from "./page.js";
import { paint } from "./spectrogram.js";

const BANDS = 20;
const LEAST_TICKS = 20;

function paintAll() {
  for (const canvas of document.querySelectorAll(".card canvas")) paint(canvas, canvas.dataset.spectrogram, BANDS, LEAST_TICKS);
}

/** The cards stay as they are, so that typing in the next one is not lost. */
async function refresh(card) {
  const fresh = await reread();
  for (const count of document.querySelectorAll(".count")) count.textContent = fresh.getElementById(count.id).textContent;
  find("#news").replaceWith(find("#news", fresh));
  const [field, freshField] = [find("input", card), find(`#${card.id} input`, fresh)];
  if (freshField && !field.value) field.placeholder = freshField.placeholder;
}

async function ignore(button) {
  const card = button.closest(".card");
  const ignored = !card.classList.contains("ignored");
  if (!(await edit({ command: "ignore", sound: +card.dataset.id, ignored }, button))) return;
  card.classList.toggle("ignored", ignored);
  button.textContent = ignored ? "Stop ignoring" : "Ignore";
  await refresh(card);
}

document.addEventListener("click", ({ target }) => target.matches(".ignore") && ignore(target));
document.addEventListener("change", ({ target }) => target.name === "sort" && target.form.submit());
document.addEventListener("named", ({ target }) => refresh(target.closest(".card")));
document.addEventListener("corrected", () => redraw().then(paintAll));
paintAll();
