import { redraw } from "./corrections.js";
import { ask, find, reread, toast } from "./page.js";

const FULL_SCALE = 32767;
const boxes = () => [...document.querySelectorAll('.row > [type="checkbox"]')];
let search = reread;

function count() {
  if (!find(".together")) return;
  const chosen = boxes().filter((box) => box.checked);
  find(".together").dataset.occurrences = JSON.stringify(chosen.map((box) => +box.value));
  find("#chosen").textContent = chosen.length ? `${chosen.length} chosen` : "Choose all";
  find("#every").checked = chosen.length === boxes().length;
}

/** As 16-bit mono samples at the daemon's rate. The browser reads the file, so the daemon needs no decoder for it. */
async function decoded(file, { rate, seconds }) {
  const context = new OfflineAudioContext(1, 1, +rate);
  const audio = await context.decodeAudioData(await file.arrayBuffer()).catch(() => null);
  if (!audio) throw new Error(`This browser cannot read ${file.name}. The command “audiary similar FILE” reads more formats.`);
  if (audio.duration > +seconds) throw new Error(`${file.name} lasts over ${seconds} seconds. Cut it to the sound itself.`);
  const mixed = new Float32Array(audio.length);
  for (let channel = 0; channel < audio.numberOfChannels; channel++) {
    audio.getChannelData(channel).forEach((sample, at) => (mixed[at] += sample / audio.numberOfChannels));
  }
  const peak = mixed.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1);
  return Int16Array.from(mixed, (sample) => Math.round((FULL_SCALE * sample) / peak));
}

const show = () => redraw("#found", search()).then(count);

async function findLike(input) {
  input.ariaBusy = "true";
  try {
    const body = await decoded(input.files[0], input.dataset);
    search = async () => new DOMParser().parseFromString(await (await ask("/moments", { method: "POST", body, referrerPolicy: "origin" })).text(), "text/html");
    await show();
  } catch (error) {
    find("#found").replaceChildren();
    toast(error.message);
  }
  input.ariaBusy = "false";
}

document.addEventListener("change", ({ target }) => {
  if (target.type === "file" && target.files.length) return findLike(target);
  if (target.id === "every") for (const box of boxes()) box.checked = target.checked;
  count();
});
document.addEventListener("corrected", show);
count();
