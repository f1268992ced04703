// The Day view: its date picker, the timeline's parts wired together, and keeping all of it up to date.

import "./corrections.js";
import { linkTimes } from "./diary.js";
import { ask, find, journal, repeat, replace, reread, root, toast } from "./page.js";
import { Picker } from "./picking.js";
import { steer } from "./steering.js";
import { Timeline } from "./timeline.js";

const AROUND_A_MOMENT = 600; // seconds
const SETTLE_MS = 150; // after a move, before the lanes change under the pointer
const UPDATE_MS = 10_000;

const date = find("#picker input");
if (date) {
  // A date that is being typed is not whole until Enter.
  let typed = false;
  date.onkeydown = ({ key }) => (key === "Enter" ? date.form.requestSubmit() : (typed = true));
  date.addEventListener("pointerdown", () => (typed = false));
  date.onchange = () => typed || date.form.requestSubmit();
}

const panel = find("#timeline");
const update = panel ? start() : waitForTimeline;
if (find("[data-growing]")) {
  let seen = +find("[data-growing]").dataset.growing;
  repeat(async () => {
    const { seq = seen } = journal;
    if (seq !== seen) await update();
    seen = seq;
  }, UPDATE_MS);
}

async function waitForTimeline() {
  if (find("#timeline", await reread())) location.reload();
}

/** Returns the function that brings the view up to date. */
function start() {
  const view = new Timeline(find("canvas", panel), JSON.parse(panel.dataset.timeline));
  const more = find("#more");
  let frame, settling, updating = Promise.resolve();

  const arrange = () => {
    const hidden = view.arrange();
    const labels = document.createElement("div");
    labels.append(...view.rows.map(label));
    replace(find("#labels"), labels.innerHTML);
    [...find("#labels").children].forEach((each, place) => (each.style.height = each.style.lineHeight = `${view.rows[place].height}px`));
    Object.assign(more, { hidden: !hidden, textContent: `Show ${hidden} more` });
    view.draw();
  };
  const draw = () => {
    find("#range").textContent = `${view.clock(view.start)}–${view.clock(view.start + view.span)}`;
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => view.draw());
    clearTimeout(settling);
    settling = setTimeout(arrange, SETTLE_MS);
  };
  const picker = new Picker(view, find("#picked"), draw);
  const load = async () => view.setHeard(await (await ask(panel.dataset.sounds)).json());

  /** The address ends in `#at=`, a moment in seconds since 1970, and perhaps `&for=` some seconds or `&alert=` an id. */
  const arrive = () => {
    const hash = new URLSearchParams(location.hash.slice(1));
    if (!+hash.get("at")) return false;
    const [moment, seconds] = [hash.get("at") - view.day.origin, +hash.get("for") || 0];
    const span = Math.max(AROUND_A_MOMENT, 1.1 * seconds);
    view.moment = moment;
    view.show(moment + seconds / 2 - span / 2, span);
    picker.pick(seconds ? null : view.foundAt(moment, +hash.get("alert")));
    arrange();
    return true;
  };
  const lead = () => {
    if (!arrive()) return;
    panel.scrollIntoView({ block: "nearest" });
    view.canvas.focus({ preventScroll: true });
  };

  const refresh = async () => {
    const fresh = await reread();
    const timeline = find("#timeline", fresh);
    if (timeline?.dataset.address !== panel.dataset.address) {
      // A new day has begun. Follow it, unless this one is being looked into.
      if (!timeline || (view.fitted && !view.picked)) return location.reload();
      history.replaceState(null, "", root + panel.dataset.address);
      return refresh();
    }
    linkTimes(find("#diary", fresh), view.setDay(JSON.parse(timeline.dataset.timeline)));
    for (const id of ["diary", "week", "audible"]) replace(find(`#${id}`), find(`#${id}`, fresh).innerHTML);
    find("#listening").hidden = find("#listening", fresh).hidden;
    find("#listening summary").textContent = find("#listening summary", fresh).textContent;
    updateLegend(find(".legend"), find(".legend", fresh));
    await load();
    picker.findAgain();
    arrange();
    draw();
  };
  const inTurn = (step) => (updating = updating.catch(() => {}).then(step));
  const tell = (error) => toast(error.message);

  more.onclick = () => {
    view.mostLanes = Infinity;
    arrange();
    view.canvas.focus();
  };
  panel.addEventListener("named", () => inTurn(refresh).catch(tell));
  document.addEventListener("corrected", () => inTurn(refresh).then(() => picker.explain(), tell));
  addEventListener("hashchange", lead);
  find("#diary").addEventListener("click", ({ target }) => target.hash && target.hash === location.hash && lead());
  new ResizeObserver(draw).observe(view.canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  linkTimes(find("#diary"), view.day);
  steer(panel, view, picker, draw);
  inTurn(load).then(() => arrive() || arrange(), tell);
  return () => inTurn(refresh);
}

function label({ title, sound }) {
  const link = sound && { href: `${root}/sounds?sound=${sound}#sound-${sound}`, title };
  const made = Object.assign(document.createElement(link ? "a" : "span"), { textContent: title }, link);
  made.dataset.key = sound ?? title;
  return made;
}

/** In place, since a name may be being typed in it. */
function updateLegend(legend, fresh) {
  const twin = (item, list) => find(`[data-key="${item.dataset.key}"]`, list);
  const busy = (item) => item.contains(document.activeElement) || find('[data-state]:not([data-state="saved"], [data-state=""])', item);
  for (const item of [...legend.children]) if (!twin(item, fresh) && !busy(item)) item.remove();
  for (const item of [...fresh.children]) {
    const old = twin(item, legend);
    if (!old) {
      legend.append(item);
      continue;
    }
    const [field, { defaultValue, placeholder }] = [find("input", old), find("input", item)];
    Object.assign(field, { defaultValue, placeholder }, !busy(old) && { value: defaultValue });
    Object.assign(find(".swatch", old), { className: find(".swatch", item).className, ariaLabel: find(".swatch", item).ariaLabel });
    find(".faint", old).textContent = find(".faint", item).textContent;
  }
}
