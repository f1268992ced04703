import { ask, find, reread, root, toast } from "./page.js";
import { Timeline } from "./timeline.js";

const AROUND_A_MOMENT = 600;
const KEYS = {
  ArrowLeft: (view) => view.show(view.start - view.span / 5, view.span),
  ArrowRight: (view) => view.show(view.start + view.span / 5, view.span),
  "+": (view) => view.zoom(2),
  "=": (view) => view.zoom(2),
  "-": (view) => view.zoom(0.5),
  0: (view) => view.fit(),
};

const picker = find("#picker input");
if (picker) {
  // A date that is being typed is not whole until Enter.
  let typed = false;
  picker.onkeydown = ({ key }) => (key === "Enter" ? picker.form.requestSubmit() : (typed = true));
  picker.addEventListener("pointerdown", () => (typed = false));
  picker.onchange = () => typed || picker.form.requestSubmit();
}

const panel = find("#timeline");
if (panel) start().catch((error) => toast(error.message));

async function start() {
  const view = new Timeline(find("canvas", panel), JSON.parse(panel.dataset.timeline));
  let frame;
  const draw = () => {
    find("#range").textContent = `${view.clock(view.start)}–${view.clock(view.start + view.span)}`;
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => view.draw());
  };
  if (location.hash.startsWith("#at=") && +location.hash.slice(4)) {
    view.moment = location.hash.slice(4) - view.day.origin;
    view.show(view.moment - AROUND_A_MOMENT / 2, AROUND_A_MOMENT);
  }

  const heard = await (await ask(panel.dataset.sounds)).json();
  const levels = heard.levels.map(([start, end, level]) => ({ start, end, level, title: `${Math.round(level)} dB` }));
  const lanes = heard.lanes.map((lane) => ({ ...lane, items: occurrences(lane.heard) }));
  const more = find("#more");
  let most = heard.most;
  const arrange = () => {
    view.setRows(levels, lanes.slice(0, most));
    find("#labels").replaceChildren(...view.rows.map(label));
    Object.assign(more, { hidden: lanes.length <= most, textContent: `Show ${lanes.length - most} more` });
    draw();
  };
  more.onclick = () => {
    most = lanes.length;
    arrange();
    view.canvas.focus();
  };
  panel.addEventListener("named", async () => {
    const fresh = await reread();
    find("#diary").replaceWith(find("#diary", fresh));
    view.day = JSON.parse(find("#timeline", fresh).dataset.timeline);
    arrange();
  });
  arrange();
  steer(view, draw);
  new ResizeObserver(draw).observe(view.canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

function occurrences(tenths) {
  return Array.from({ length: tenths.length / 2 }, (_, place) => {
    const start = tenths[2 * place] / 10;
    return { start, end: start + tenths[2 * place + 1] / 10 };
  });
}

function label({ title, sound, top, height }) {
  const link = sound && { href: `${root}/sounds?sound=${sound}#sound-${sound}`, title };
  const made = Object.assign(document.createElement(link ? "a" : "span"), { textContent: title }, link);
  Object.assign(made.style, { top: `${top}px`, lineHeight: `${height}px` });
  return made;
}

function steer(view, draw) {
  const { canvas } = view;
  const tip = find("#tip");
  const pointers = new Map();
  const share = (x) => x / canvas.clientWidth;
  const act = (event, action) => {
    event.preventDefault();
    tip.hidden = true;
    action(view);
    draw();
  };
  const explain = ({ offsetX, offsetY }) => {
    const { row, item } = view.at(offsetX, offsetY);
    if ((tip.hidden = !item)) return;
    const brief = item.end - item.start < 59;
    tip.textContent = `${item.title ?? row.title}\n${view.clock(item.start, brief)}–${view.clock(item.end, brief)}`;
    const left = canvas.offsetLeft + Math.min(offsetX - tip.offsetWidth / 2, canvas.clientWidth - tip.offsetWidth);
    Object.assign(tip.style, { left: `${left}px`, top: `${offsetY - tip.offsetHeight - 12}px` });
  };

  for (const button of panel.querySelectorAll("[data-key]")) button.onclick = (event) => act(event, KEYS[button.dataset.key]);
  canvas.onkeydown = (event) => {
    if (KEYS[event.key] && !(event.ctrlKey || event.metaKey || event.altKey)) act(event, KEYS[event.key]);
  };
  canvas.ondblclick = (event) => act(event, () => view.zoom(3, share(event.offsetX)));
  // A plain wheel still scrolls the page. A pinch on a trackpad arrives as Ctrl and the wheel.
  canvas.onwheel = (event) => {
    const { ctrlKey, deltaX, deltaY, offsetX } = event;
    if (ctrlKey) act(event, () => view.zoom(Math.exp(-Math.max(-40, Math.min(deltaY, 40)) / 80), share(offsetX)));
    else if (Math.abs(deltaX) > Math.abs(deltaY)) act(event, () => view.show(view.start + share(deltaX) * view.span, view.span));
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event.offsetX);
    explain(event);
  };
  canvas.onpointermove = (event) => {
    const [before, now] = [pointers.get(event.pointerId), event.offsetX];
    if (before === undefined) return explain(event);
    if (before === now) return;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, now);
    const apart = (x) => Math.max(Math.abs(x - other), 20);
    act(event, () =>
      other === undefined
        ? view.show(view.start + share(before - now) * view.span, view.span)
        : view.zoom(apart(now) / apart(before), share(other)),
    );
  };
  canvas.onpointerup = canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  canvas.onpointerleave = ({ pointerType }) => pointerType === "mouse" && (tip.hidden = true);
}
