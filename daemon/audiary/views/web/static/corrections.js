// The controls of corrections.html, wherever they are put. Each change ends in a "corrected" event on the document.

import { ask, find, reread, toast } from "./page.js";

const UNDO_MS = 12_000;

/** Sends one of the daemon's requests, says what it did, and offers to undo it. Returns whether it was carried out. */
export async function edit(request, control) {
  if (control.ariaBusy === "true") return false;
  control.ariaBusy = "true";
  try {
    const made = await (await ask("/change", { method: "POST", body: JSON.stringify(request), referrerPolicy: "origin" })).json();
    find("#toasts .undoable")?.remove();
    if (made) offerUndo(made);
    else if (request.command === "undo") toast("Undone.");
    return true;
  } catch (error) {
    control.closest("dialog")?.close(); // or it would cover the message
    toast(error.message);
    return false;
  } finally {
    control.ariaBusy = "false";
  }
}

function offerUndo({ id, summary }) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Undo" });
  button.dataset.change = JSON.stringify({ command: "undo", edit: id });
  const note = Object.assign(document.createElement("p"), { className: "undoable" });
  note.append(summary, button);
  find("#toasts").append(note);
  setTimeout(() => note.remove(), UNDO_MS);
}

async function correct(request, control) {
  if (!(await edit(request, control))) return;
  control.closest("dialog")?.close();
  document.dispatchEvent(new CustomEvent("corrected", { detail: request }));
}

/** Shows this view as it is now, and keeps the keyboard's place in it. */
export async function redraw(selector = "main", fresh = reread()) {
  const drawn = find(selector, await fresh);
  const rows = () => [...document.querySelectorAll(`${selector} li`)];
  const place = rows().findIndex((row) => row.contains(document.activeElement));
  find(selector).replaceChildren(...drawn.children);
  if (place >= 0) (rows()[place] ?? rows().at(-1))?.querySelector("button")?.focus({ preventScroll: true });
}

async function merge({ merge: sound, into }) {
  document.body.insertAdjacentHTML("beforeend", await (await ask(`/sounds/merging?sound=${sound}`)).text());
  const dialog = document.body.lastElementChild;
  dialog.onclose = () => dialog.remove();
  dialog.oninput = ({ target }) => {
    if (target.type === "radio") return find(".ways", dialog).replaceChildren(find("template", target.closest("li")).content.cloneNode(true));
    for (const row of dialog.querySelectorAll("li")) row.hidden = !row.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  };
  dialog.showModal();
  find(`[name="into"][value="${into}"]`, dialog)?.click();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-change], [data-merge]");
  if (button?.dataset.change) correct(JSON.parse(button.dataset.change), button);
  else if (button) merge(button.dataset).catch((error) => toast(error.message));
});

document.addEventListener("submit", (event) => {
  const form = event.target.closest(".correcting");
  if (!form) return;
  event.preventDefault();
  const occurrences = JSON.parse(form.dataset.occurrences);
  if (!occurrences.length) return toast("Choose some occurrences first.");
  const typed = find("[list]", form).value.trim();
  correct({ command: "correct", occurrences, sound: /^#\d+$/.test(typed) ? +typed.slice(1) : typed }, form);
});

const names = Object.assign(document.createElement("datalist"), { id: "known-names" });
document.body.append(names);
document.addEventListener("focusin", async ({ target }) => {
  if (target.list !== names) return;
  const known = await ask("/sounds/names").then((response) => response.json(), () => []);
  names.replaceChildren(...known.map((name) => new Option(name)));
});
