// What every view has: requests, notices, play buttons, name fields, and alerts as they are raised.

const TOAST_MS = 9000;
const ALERTS_MS = 2000;
const MOST_GAIN = 100;

export const root = `/${location.pathname.split("/")[1]}`; // the private path that all addresses start with
export const find = (selector, within = document) => within.querySelector(selector);

export function toast(text, link) {
  const made = Object.assign(document.createElement(link ? "a" : "p"), { textContent: text }, link && { href: link });
  find("#toasts").append(made);
  setTimeout(() => made.remove(), TOAST_MS);
}

/** Throws a sentence for the user. */
export async function ask(address, options) {
  const response = await fetch(root + address, options).catch(() => null);
  find("#lost").hidden = response !== null;
  if (response === null) throw new Error("Audiary does not answer.");
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Sends one of the daemon's requests, and says whether it was carried out. */
export async function change(request) {
  try {
    // `keepalive`, since leaving a name field by following a link must still save it. The policy sends the Origin.
    await ask("/change", { method: "POST", body: JSON.stringify(request), keepalive: true, referrerPolicy: "origin" });
    return true;
  } catch (error) {
    toast(error.message);
    return false;
  }
}

/** This view as it is now. */
export async function reread() {
  const here = location.pathname.slice(root.length) + location.search;
  return new DOMParser().parseFromString(await (await ask(here)).text(), "text/html");
}

/** Calls `step` again and again while the page is in sight. */
export async function repeat(step, milliseconds) {
  for (;;) {
    if (!document.hidden) await step().catch(console.warn);
    await new Promise((wake) => setTimeout(wake, milliseconds));
  }
}

let audio, playing;

async function play(button) {
  const previous = playing;
  previous?.stop();
  if (previous?.button === button) return;
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // else an iPhone's silent switch mutes it
  audio ??= new AudioContext();
  const node = audio.createBufferSource();
  const stop = () => {
    node.disconnect();
    button.ariaPressed = "false";
    if (playing?.node === node) playing = null;
  };
  playing = { button, node, stop };
  button.ariaPressed = "true";
  try {
    node.buffer = await audio.decodeAudioData(await (await ask(button.dataset.audio)).arrayBuffer());
  } catch (error) {
    stop();
    return toast(error.message);
  }
  if (playing?.node !== node) return;
  // Audio is kept at its true level, which is often too quiet to make out.
  const peak = node.buffer.getChannelData(0).reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
  node.connect(new GainNode(audio, { gain: Math.min(0.5 / peak, MOST_GAIN) })).connect(audio.destination);
  node.onended = stop;
  node.start();
}

document.addEventListener("click", ({ target }) => target.closest(".play") && play(target.closest(".play")));

// A name is saved by Enter or by leaving its field, and Escape takes the typing back.
for (const form of document.querySelectorAll(".naming")) {
  const field = find("input", form);
  const { kind, id } = form.dataset;
  form.onsubmit = (event) => event.preventDefault();
  field.oninput = () => form.classList.remove("saved");
  field.addEventListener("keydown", ({ key }) => key === "Escape" && form.reset());
  field.onchange = async () => {
    const name = field.value.trim();
    form.classList.add("saving");
    const saved = await change({ command: kind === "sound" ? "name" : "name_category", [kind]: +id, name: name || null });
    form.classList.remove("saving");
    if (!saved) return;
    field.defaultValue = name;
    form.classList.add("saved");
    form.dispatchEvent(new Event("named", { bubbles: true }));
  };
}

let seq = "";
repeat(async () => {
  const news = await (await ask(`/live/alerts?after=${seq}`)).json();
  for (const { text, link } of news.alerts) toast(`Alert at ${text}`, link);
  seq = news.seq;
}, ALERTS_MS);
