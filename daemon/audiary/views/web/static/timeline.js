// Draws a day. Times are seconds from its start. A row is {top, height, ...}, and an item is {start, end, title}.

const AXIS = 20;
const STEPS = [5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600];
const HALF_HOUR = 1800;
const SHORTEST = 20;

export class Timeline {
  constructor(canvas, day) {
    Object.assign(this, { canvas, day, rows: [], moment: null });
    this.fit();
  }

  fit() {
    const { start, end } = this.day.heard;
    const margin = Math.max(0.01 * (end - start), 5);
    this.show(start - margin, end - start + 2 * margin);
  }

  show(start, span) {
    this.span = Math.min(Math.max(span, SHORTEST), this.day.length);
    this.start = Math.min(Math.max(start, 0), this.day.length - this.span);
  }

  /** `anchor` is the share of the width that stays in place. */
  zoom(factor, anchor = 0.5) {
    const span = Math.max(this.span / factor, SHORTEST);
    this.show(this.start + anchor * (this.span - span), span);
  }

  setRows(levels, lanes) {
    const rows = [
      { kind: "alerts", title: "Alerts", height: 20, items: this.day.alerts },
      { kind: "scenes", title: "Scenes", height: 32, items: this.day.scenes },
      { kind: "levels", title: "Loudness", height: 42, items: levels },
      ...lanes.map((lane) => ({ kind: "lane", height: 21, ...lane })),
    ];
    let top = AXIS;
    this.rows = rows.map((row) => ({ ...row, top: (top += row.height) - row.height }));
    this.canvas.style.height = `${top}px`;
  }

  /** What the clocks showed, in seconds. It jumps when they change. */
  wall(time) {
    return this.day.walls[Math.floor(time / HALF_HOUR)] + (time % HALF_HOUR);
  }

  clock(time, withSeconds = this.span < 600) {
    if (time >= this.day.length) return "24:00";
    return new Date(1000 * this.wall(Math.max(time, 0))).toISOString().slice(11, withSeconds ? 19 : 16);
  }

  /** The row and the item at a point of the canvas. */
  at(x, y) {
    const pixel = this.span / this.canvas.clientWidth;
    const time = this.start + x * pixel;
    const row = this.rows.find(({ top, height }) => top <= y && y < top + height);
    const within = (items, slack) => items?.find(({ start, end }) => start - slack <= time && time <= end + slack);
    return { row, item: within(row?.items, 0) ?? within(row?.items, 6 * pixel) ?? within(this.day.gaps, pixel) };
  }

  draw() {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const style = getComputedStyle(canvas);
    const pen = (this.pen = canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: `11.5px ${style.fontFamily}`, textBaseline: "middle" });
    this.ink = (name) => (pen.fillStyle = pen.strokeStyle = style.getPropertyValue(`--${name}`));
    this.x = (time) => ((time - this.start) / this.span) * width;
    this.axis(width, height);
    for (const row of this.rows) this[row.kind](row);
    this.gaps(height);
    if (this.moment !== null) {
      this.ink("ink");
      pen.fillRect(this.x(this.moment) - 0.5, AXIS, 1, height);
    }
  }

  /** Each item in view, with its left edge and its width. */
  *boxes(items) {
    const end = this.start + this.span;
    for (const item of items) {
      if (item.end < this.start || item.start > end) continue;
      const left = this.x(Math.max(item.start, this.start));
      yield [item, left, this.x(Math.min(item.end, end)) - left];
    }
  }

  axis(width, height) {
    const step = STEPS.find((each) => (each / this.span) * width >= 62) ?? STEPS.at(-1);
    const stride = Math.min(step, HALF_HOUR);
    for (let time = Math.ceil(this.start / stride) * stride; time < this.start + this.span; time += stride) {
      if (this.wall(time) % step) continue;
      const [x, text] = [Math.round(this.x(time)), this.clock(time, step < 60)];
      this.ink("rule");
      this.pen.fillRect(x, 2, 1, height);
      this.ink("faint");
      if (x + 4 + this.pen.measureText(text).width < width) this.pen.fillText(text, x + 4, 9);
    }
  }

  alerts({ items, top, height }) {
    this.ink("alert");
    for (const [, left, width] of this.boxes(items)) {
      const wide = Math.max(width, 9);
      this.pen.beginPath();
      this.pen.roundRect(left + (width - wide) / 2, top + height / 2 - 4.5, wide, 9, 4.5);
      this.pen.fill();
    }
  }

  scenes({ items, top, height }) {
    const { pen } = this;
    // Scenes in a row that share a colour and a title would be stripes, so they are drawn as one.
    const runs = [];
    for (const scene of items) {
      const last = runs.at(-1);
      if (last?.title === scene.title && last.colour === scene.colour && scene.start - last.end < 1) last.end = scene.end;
      else runs.push({ ...scene });
    }
    for (const [scene, left, width] of this.boxes(runs)) {
      this.ink(`colour-${scene.colour}`);
      pen.beginPath();
      pen.roundRect(left, top + 2, width < 6 ? width + 0.5 : width - 1, height - 4, width < 6 ? 0 : 3);
      pen.fill();
      if (width < 44) continue;
      let text = scene.title;
      while (pen.measureText(text).width > width - 12) text = `${text.slice(0, -2).trimEnd()}…`;
      this.ink("ink");
      pen.fillText(text, left + 6, top + height / 2 + 0.5);
    }
  }

  levels({ items, top, height }) {
    const sorted = items.map(({ level }) => level).sort((a, b) => a - b);
    const low = sorted[Math.floor(sorted.length / 50)];
    const range = Math.max(sorted.at(-1) - low, 20);
    this.ink("faint");
    this.pen.beginPath();
    for (const [{ level }, left, width] of this.boxes(items)) {
      this.pen.rect(left, top + height - 4, width, -3 - ((height - 11) * Math.max(level - low, 0)) / range);
    }
    this.faded(0.4, () => this.pen.fill());
  }

  lane({ items, top, height, sound }) {
    this.ink("rule");
    this.pen.fillRect(0, top, this.canvas.clientWidth, 0.5);
    this.ink(sound === null ? "faint" : "accent");
    let drawn = -1; // a day may have many occurrences to a pixel
    for (const [, left, width] of this.boxes(items)) {
      if (left + width <= drawn) continue;
      drawn = left + Math.max(width, 1);
      this.pen.fillRect(left, top + 5, drawn - left, height - 9);
    }
  }

  gaps(height) {
    const { pen } = this;
    const { heard, length, gaps } = this.day;
    const outside = [{ start: 0, end: heard.start }, { start: heard.end, end: length }];
    for (const [gap, left, width] of this.boxes([...outside, ...gaps])) {
      pen.save();
      pen.beginPath();
      pen.rect(left, AXIS, gap.title ? Math.max(width, 1.5) : width, height);
      pen.clip();
      this.ink("faint");
      this.faded(gap.title && width < 6 ? 0.5 : 0.05, () => pen.fill());
      pen.beginPath();
      for (let x = left - height; x < left + width; x += 7) {
        pen.moveTo(x, height);
        pen.lineTo(x + height, 0);
      }
      this.faded(0.2, () => pen.stroke());
      if (gap.title && pen.measureText(gap.title).width < width - 12) pen.fillText(gap.title, left + 6, AXIS + 36);
      pen.restore();
    }
  }

  faded(alpha, draw) {
    this.pen.globalAlpha = alpha;
    draw();
    this.pen.globalAlpha = 1;
  }
}
