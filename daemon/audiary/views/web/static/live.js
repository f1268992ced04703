import "./mode.js";
import { ask, find, repeat, replace } from "./page.js";
import { paint } from "./spectrogram.js";

const POLL_MS = 500;
const BANDS = 40;
const SPARE_TICKS = 20; // beyond the left edge
const METER_DB = 80;

const cards = [...document.querySelectorAll(".source")];
const ends = {};

function inSight(card) {
  const { top, bottom } = card.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function scroll(canvas, name, [end, shades]) {
  const moved = end - ends[name];
  if (moved === 0) return;
  ends[name] = end;
  paint(canvas, shades, BANDS);
  if (moved <= SPARE_TICKS && !matchMedia("(prefers-reduced-motion)").matches) {
    const behind = (parseFloat(getComputedStyle(canvas).translate) || 0) + (100 * moved) / canvas.width;
    const from = Math.min(behind, (100 * SPARE_TICKS) / canvas.width);
    canvas.animate({ translate: [`${from}%`, "0%"] }, 1.5 * POLL_MS);
  }
}

repeat(async () => {
  const wanted = cards.filter(inSight).map((card) => card.dataset.source);
  const { html, levels, pictures } = await (await ask(`/live/now?pictures=${wanted}`)).json();
  if (`${Object.keys(levels).sort()}` !== `${cards.map((card) => card.dataset.source).sort()}`) return location.reload();
  for (const id in html) if (document.getElementById(id)) replace(document.getElementById(id), html[id]);
  for (const card of cards) {
    const name = card.dataset.source;
    find(".level", card).hidden = !levels[name];
    if (levels[name]) {
      const [level, fullScale] = levels[name];
      find(".reading", card).textContent = `${Math.round(level)} dB`;
      find(".meter i", card).style.width = `${Math.max(0, 100 + (100 * fullScale) / METER_DB)}%`;
    }
    if (pictures[name]) {
      find(".scroller", card).hidden = !levels[name]; // a source that is down has no "now"
      scroll(find("canvas", card), name, pictures[name]);
    }
  }
}, POLL_MS);
