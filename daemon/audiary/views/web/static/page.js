// What every view has: requests, notices, play buttons, name fields, and alerts as they are raised.

const TOAST_MS = 9000;
const ALERTS_MS = 2000;
const PATIENCE_MS = 5000; // for an update, before the page says that it is out of date
const TIMEOUT_MS = 65_000; // for any answer; the server gives the daemon a minute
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
  const response = await fetch(root + address, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options }).catch(() => null);
  // A proxy answers for a dead daemon, with a page of its own.
  if (response === null || response.status > 500) throw new Error("Audiary does not answer.");
  if (response.status === 401) throw Object.assign(new Error("This browser is signed out."), { signedOut: true });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// `keepalive`, since leaving a name field by following a link must still save it. The policy sends the Origin.
const post = (request) => ask("/change", { method: "POST", body: JSON.stringify(request), keepalive: true, referrerPolicy: "origin" });

/** Sends one of the daemon's requests, and says whether it was carried out. */
export async function change(request) {
  try {
    await post(request);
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

const shown = new WeakMap();

/** Gives a part new content, and returns it. The focus stays on its row, known by `data-key`, or else in its place. */
export function replace(part, html) {
  if (html && shown.get(part) === html) return part;
  const controls = () => [...part.querySelectorAll("a, button")];
  const key = (control) => `${control.tagName} ${control.closest("[data-key]")?.dataset.key ?? control.textContent}`;
  const place = controls().indexOf(document.activeElement);
  const focused = part.contains(document.activeElement) && key(document.activeElement);
  shown.set(part, (part.innerHTML = html));
  if (focused) (controls().find((each) => key(each) === focused) ?? controls()[place] ?? controls().at(-1))?.focus({ preventScroll: true });
  return part;
}

const behind = new Set(); // the repeated steps that failed or are late

/** Calls `step` again and again while the page is in sight. While it fails or is late, the page looks stale. */
export async function repeat(step, milliseconds) {
  let answered = new Date();
  const mark = (stale) => {
    if (stale && !behind.size) find("#lost time").textContent = answered.toLocaleTimeString("en-GB", { timeZone: document.body.dataset.zone });
    behind[stale ? "add" : "delete"](step);
    find("#lost").hidden = !document.body.classList.toggle("stale", behind.size > 0);
  };
  for (;;) {
    if (!document.hidden) {
      const late = setTimeout(mark, PATIENCE_MS, true);
      try {
        await step();
        answered = new Date();
        mark(false);
      } catch (error) {
        if (error.signedOut && !unsaved()) location.reload();
        console.warn(error);
        mark(true);
      }
      clearTimeout(late);
    }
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

// A name is saved by Enter or by leaving its field, and Escape takes the typing back. A field's `defaultValue` is the
// name that is stored, and its form's `data-state` is "typed", "saving", "saved" or "failed".

/** Whether leaving the page would lose a name. One that is being saved is sent all the same. */
const unsaved = () => find('.naming:is([data-state="typed"], [data-state="failed"])') !== null;

function show(form, state, problem = "") {
  form.dataset.state = state;
  form.ariaBusy = state === "saving";
  find("input", form).ariaInvalid = state === "failed";
  find(".problem", form).textContent = problem;
}

const sending = new WeakMap(); // each form's latest request, so that its names arrive in order

function save(form) {
  if (!["typed", "failed"].includes(form.dataset.state)) return;
  const field = find("input", form);
  const { kind, id } = form.dataset;
  const name = field.value.trim();
  const untouched = () => form.dataset.state === "saving" && field.value.trim() === name;
  show(form, "saving");
  const send = async () => {
    try {
      await post({ command: kind === "sound" ? "name" : "name_category", [kind]: +id, name: name || null });
    } catch (error) {
      return untouched() && show(form, "failed", `Not saved. ${error.message} Press Enter to try again.`);
    }
    field.defaultValue = name;
    if (untouched()) show(form, "saved");
    form.dispatchEvent(new Event("named", { bubbles: true }));
  };
  sending.set(form, Promise.resolve(sending.get(form)).then(send));
}

const onNaming = (type, act) =>
  document.addEventListener(type, (event) => {
    const form = event.target.closest?.(".naming");
    if (form) act(form, event);
  });

onNaming("input", (form) => show(form, "typed"));
onNaming("focusout", save);
onNaming("submit", (form, event) => {
  event.preventDefault();
  save(form);
});
onNaming("keydown", (form, { key }) => {
  if (key !== "Escape" || form.dataset.state === "saving") return;
  form.reset();
  show(form, "");
});
addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());

export const journal = {}; // its latest `seq`, once that is known
repeat(async () => {
  const news = await (await ask(`/live/alerts?after=${journal.seq ?? ""}`)).json();
  for (const { text, link } of news.alerts) toast(`Alert at ${text}`, link);
  replace(find("#unseen"), news.unseen);
  journal.seq = news.seq;
}, ALERTS_MS);

// An alert leaves the top only when the journal says that it was seen.
find("#unseen").addEventListener("click", async ({ target }) => {
  if (!target.dataset.seen) return;
  target.disabled = true;
  target.disabled = await change({ command: "seen", alert: +target.dataset.seen });
});
// Whatever else sticks to the top goes below it.
new ResizeObserver(([{ target }]) => document.documentElement.style.setProperty("--top", `${target.offsetHeight}px`)).observe(find("#unseen"));

try {
  localStorage.setItem("root", root); // for locked.js
} catch (error) {
  console.warn(error); // a browser may refuse all storage
}

// The view's own script runs straight after this one, before any click or key.
document.documentElement.classList.remove("loading");
