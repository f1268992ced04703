// What is picked on the timeline, and the panel that tells of it. A pick is {row, item}.

import { ask, find, replace } from "./page.js";

const TOLD_BY_SERVER = ["occurrence", "alert", "backdrop"];

export class Picker {
  constructor(view, panel, draw) {
    Object.assign(this, { view, panel, draw });
    for (const button of panel.querySelectorAll("[data-step]")) button.onclick = () => this.step(+button.dataset.step);
    find("[data-close]", panel).onclick = () => {
      this.pick(null);
      view.canvas.focus({ preventScroll: true });
    };
  }

  pick(picked) {
    const { view } = this;
    view.picked = picked;
    this.panel.hidden = !picked;
    if (picked) {
      const { start, end } = picked.item;
      if (end < view.start || start > view.start + view.span) view.show(start - view.span / 2, view.span);
      replace(find(".more", this.panel), "");
      this.explain();
    }
    this.draw();
  }

  /** To the next item of the row, or the one before. */
  step(by) {
    const { row, item } = this.view.picked;
    this.pick({ row, item: row.items[row.items.indexOf(item) + by] ?? item });
  }

  /** To the next row down, or up, that has something in view. With nothing picked, to the first or the last. */
  climb(by) {
    const { view } = this;
    view.arrange();
    const rows = view.rows.filter((row) => row.key === view.picked?.row.key || view.inView(row.items).length);
    const place = rows.findIndex((row) => row.key === view.picked?.row.key);
    const row = place < 0 ? rows.at(Math.min(by, 0)) : rows[place + by];
    if (!row) return;
    const time = Math.max(view.picked?.item.start ?? view.start + view.span / 2, view.start);
    this.pick({ row, item: view.nearest(view.inView(row.items), time) });
  }

  /** After the day was read again. A correction moves an occurrence to another lane. */
  findAgain() {
    const { view } = this;
    if (!view.picked) return;
    const { row, item, level } = view.picked;
    view.picked = view.allRows()
      .filter((each) => each.kind === row.kind)
      .flatMap((each) => each.items.filter(({ start, id }) => start === item.start && id === item.id).map((item) => ({ row: each, item, level })))[0];
    this.panel.hidden = !view.picked;
    if (view.picked) this.head();
  }

  play() {
    find(".play", this.panel)?.click();
  }

  head() {
    const { item, level = item.level } = this.view.picked;
    const loudness = Number.isFinite(level) ? ` · ${Math.round(level)} dB` : "";
    const texts = { b: this.view.titleOf(this.view.picked), span: `${this.view.times(item)} · ${duration(item.end - item.start)}${loudness}` };
    for (const tag in texts) {
      const part = find(`.what > ${tag}`, this.panel);
      if (part.textContent !== texts[tag]) part.textContent = texts[tag]; // or a screen reader would say it again
    }
  }

  async explain() {
    const { view } = this;
    const { picked } = view;
    if (!picked) return;
    this.head();
    const { row, item } = picked;
    if (!TOLD_BY_SERVER.includes(row.kind)) return;
    const [start, end] = [item.start, item.end].map((time) => time + view.day.origin);
    const query = new URLSearchParams({ source: view.day.source, kind: row.kind, start, end, id: item.id ?? "" });
    const more = find(".more", this.panel);
    try {
      const { level, html } = await (await ask(`/picked?${query}`)).json();
      if (view.picked?.item.start !== item.start || view.picked.row.kind !== row.kind) return;
      view.picked.level = level;
      replace(more, html);
      this.head();
    } catch (error) {
      if (view.picked === picked) replace(more, "").append(error.message);
    }
  }
}

function duration(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`.replace(" 0 min", "");
}
