// Moving, zooming and picking on the timeline: by keyboard, mouse and touch.

import { find } from "./page.js";

const SLIP = 8; // pixels that a tap may move and still be a tap
const REACH = { mouse: 6, touch: 16, pen: 10 }; // pixels from which an item is picked

export function steer(panel, view, picker, draw) {
  const { canvas } = view;
  const tip = find("#tip");
  const share = (x) => x / canvas.clientWidth;
  const sideways = (by) => (view.picked ? picker.step(by) : view.show(view.start + (by * view.span) / 5, view.span));
  const zoom = (factor) => {
    const anchor = view.picked && (view.picked.item.start - view.start) / view.span;
    view.zoom(factor, view.picked && anchor >= 0 && anchor <= 1 ? anchor : 0.5);
  };
  const keys = {
    ArrowLeft: () => sideways(-1),
    ArrowRight: () => sideways(1),
    ArrowUp: () => picker.climb(-1),
    ArrowDown: () => picker.climb(1),
    Enter: () => (view.picked ? picker.play() : picker.climb(1)),
    " ": () => keys.Enter(),
    Escape: () => picker.pick(null),
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    0: () => view.fit(),
  };
  const act = (event, action) => {
    event.preventDefault();
    tip.hidden = true;
    action();
    draw();
  };
  const under = ({ offsetX, offsetY, pointerType }) => view.at(offsetX, offsetY, REACH[pointerType] ?? REACH.mouse);
  const hover = (event) => {
    const found = under(event);
    if ((tip.hidden = !found)) return;
    const { row, item } = found;
    tip.textContent = `${row.kind === "level" ? `${Math.round(item.level)} dB` : view.titleOf(found)}\n${view.times(item)}`;
    const left = canvas.offsetLeft + Math.min(event.offsetX - tip.offsetWidth / 2, canvas.clientWidth - tip.offsetWidth);
    Object.assign(tip.style, { left: `${left}px`, top: `${event.offsetY - tip.offsetHeight - 12}px` });
  };

  for (const button of panel.querySelectorAll("[data-press]")) button.onclick = (event) => act(event, keys[button.dataset.press]);
  canvas.onkeydown = (event) => {
    if (keys[event.key] && !(event.ctrlKey || event.metaKey || event.altKey)) act(event, keys[event.key]);
  };
  canvas.ondblclick = (event) => act(event, () => view.zoom(3, share(event.offsetX)));
  // A plain wheel still scrolls the page. A pinch on a trackpad arrives as Ctrl and the wheel.
  canvas.onwheel = (event) => {
    const { ctrlKey, deltaX, deltaY, offsetX } = event;
    if (ctrlKey) act(event, () => view.zoom(Math.exp(-Math.max(-40, Math.min(deltaY, 40)) / 80), share(offsetX)));
    else if (Math.abs(deltaX) > Math.abs(deltaY)) act(event, () => view.show(view.start + share(deltaX) * view.span, view.span));
  };

  const pointers = new Map(); // where each was when it last moved the timeline
  let tap = null; // what a press would pick, until it becomes a drag or a pinch
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event.offsetX);
    tap = pointers.size === 1 ? { found: under(event) } : null;
  };
  canvas.onpointermove = (event) => {
    const [before, now] = [pointers.get(event.pointerId), event.offsetX];
    if (before === undefined) return hover(event);
    if (Math.abs(now - before) <= (tap ? SLIP : 0)) return;
    tap = null;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, now);
    const apart = (x) => Math.max(Math.abs(x - other), 20);
    act(event, () =>
      other === undefined
        ? view.show(view.start + share(before - now) * view.span, view.span)
        : view.zoom(apart(now) / apart(before), share(other)),
    );
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    if (tap && event.type === "pointerup") act(event, () => picker.pick(tap.found));
    tap = null;
  };
  canvas.onpointerleave = () => (tip.hidden = true);
}
