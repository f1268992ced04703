import { change, find, reread, toast } from "./page.js";
import { paint } from "./spectrogram.js";

const BANDS = 20;
const LEAST_TICKS = 20;
const dialog = find("#merging");

/** The cards stay as they are, so that typing in the next one is not lost. */
async function refresh(card) {
  const fresh = await reread();
  for (const count of document.querySelectorAll(".count")) count.textContent = fresh.getElementById(count.id).textContent;
  find("template").replaceWith(find("template", fresh));
  const field = find("input", card);
  if (!field.value) field.placeholder = titleOf(card);
}

const options = () => [...find("template").content.cloneNode(true).children];
const titleOf = (card) => options().find((option) => option.value === card.dataset.id).textContent;

function merge(card) {
  const { id, source } = card.dataset;
  const others = options().filter((option) => option.dataset.source === source && option.value !== id);
  if (!others.length) return toast("There is no other sound to merge it with.");
  find("bdi", dialog).textContent = `“${titleOf(card)}”`;
  const choice = find("select", dialog);
  choice.replaceChildren(new Option("Choose a sound", ""), ...others.sort((a, b) => a.text.localeCompare(b.text)));
  choice.value = "";
  find("form", dialog).onsubmit = async () => {
    if (!(await change({ command: "merge", sound: +id, into: +choice.value }))) return;
    history.replaceState(null, "", `?sound=${choice.value}#sound-${choice.value}`);
    location.reload();
  };
  dialog.showModal();
}

async function ignore(card) {
  const ignored = !card.classList.contains("ignored");
  if (!(await change({ command: "ignore", sound: +card.dataset.id, ignored }))) return;
  card.classList.toggle("ignored", ignored);
  find(".ignore", card).textContent = ignored ? "Stop ignoring" : "Ignore";
  await refresh(card);
}

find("#cancel").onclick = () => dialog.close();
for (const card of document.querySelectorAll(".card")) {
  const canvas = find("canvas", card);
  if (canvas) paint(canvas, canvas.dataset.spectrogram, BANDS, LEAST_TICKS);
  find(".merge", card).onclick = () => merge(card);
  find(".ignore", card).onclick = () => ignore(card);
  card.addEventListener("named", () => refresh(card));
}
