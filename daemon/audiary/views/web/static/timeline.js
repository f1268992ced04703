// Draws a day. Times are seconds from its start. A row is {key, kind, title, height, items}, and its items are
// {start, end, title}, in order of start.

export const HALF_HOUR = 1800;
const AXIS = 20;
const STEPS = [5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600];
const SHORTEST = 20;
const MOST_LANES = 14;
const ROUNDING = 0.11; // by which two accounts of one moment may differ

export class Timeline {
  constructor(canvas, day) {
    Object.assign(this, { canvas, day, rows: [], rooms: [], lanes: [], minutes: [], mostLanes: MOST_LANES, moment: null, picked: null });
    this.fit();
  }

  /** A view that was fitted grows with the day. */
  setDay(day) {
    this.day = day;
    if (this.fitted) this.fit();
    return day;
  }

  setHeard({ levels, lanes, rooms, deaf }) {
    this.rooms = Object.entries(rooms).map(([room, heard]) => {
      const gaps = deaf.filter(([name]) => name === room).map(([, start, end, reason]) => ({ start, end, title: `not heard: ${reason}`, deaf: true }));
      const items = [...heard.map(([start, end, title]) => ({ start, end, title })), ...gaps].sort((a, b) => a.start - b.start);
      return { key: `room ${room}`, kind: "room", title: room, height: 24, items };
    });
    this.minutes = levels.map(([start, end, level]) => ({ start, end, level }));
    this.lanes = lanes.map(({ heard, ...lane }) => ({ ...lane, key: lane.sound, kind: "occurrence", height: 21, items: occurrences(heard) }));
  }

  fit() {
    const { start, end } = this.day.heard;
    const margin = Math.max(0.01 * (end - start), 5);
    this.show(start - margin, end - start + 2 * margin);
    this.fitted = true;
  }

  show(start, span) {
    this.span = Math.min(Math.max(span, SHORTEST), this.day.length);
    this.start = Math.min(Math.max(start, 0), this.day.length - this.span);
    this.fitted = false;
  }

  /** `anchor` is the share of the width that stays in place. */
  zoom(factor, anchor = 0.5) {
    const span = Math.max(this.span / factor, SHORTEST);
    this.show(this.start + anchor * (this.span - span), span);
  }

  allRows() {
    const { alerts, scenes, backdrops, masked } = this.day;
    const row = (kind, title, height, items) => ({ key: kind, kind, title, height, items });
    return [
      row("alert", "Alerts", 20, alerts),
      row("scene", "Scenes", 32, scenes),
      ...this.rooms,
      ...(backdrops.length ? [row("backdrop", "Backdrops", 24, backdrops)] : []),
      ...(masked.length ? [row("masked", "Masked", 18, masked)] : []),
      row("level", "Loudness", 42, this.minutes),
      ...this.lanes,
    ];
  }

  inView(items) {
    return items.filter(({ start, end }) => end >= this.start && start <= this.start + this.span);
  }

  /** Chooses the lanes of what is in view, and returns how many more there are. They keep the day's order. */
  arrange() {
    const { row, item } = this.picked ?? {};
    const sought = row?.kind === "alert" ? item : { start: this.moment ?? NaN, end: this.moment + ROUNDING };
    const ranked = this.lanes
      .map((lane) => {
        const items = this.inView(lane.items);
        const wanted = lane.key === row?.key || items.some(({ start, end }) => start <= sought.end && end >= sought.start);
        return { lane, wanted, count: items.length, seconds: items.reduce((sum, { start, end }) => sum + end - start, 0) };
      })
      .filter(({ lane, wanted, count }) => wanted || (count && !lane.ignored))
      .sort((a, b) => b.wanted - a.wanted || b.lane.named - a.lane.named || b.seconds - a.seconds);
    const shown = new Set(ranked.slice(0, this.mostLanes).map(({ lane }) => lane));
    let top = AXIS;
    this.rows = this.allRows()
      .filter((each) => each.kind !== "occurrence" || shown.has(each))
      .map((each) => ({ ...each, top: (top += each.height) - each.height }));
    this.canvas.style.height = `${top}px`;
    return ranked.length - shown.size;
  }

  /** What the clocks showed, in seconds. It jumps when they change. */
  wall(time) {
    return this.day.walls[Math.floor(time / HALF_HOUR)] + (time % HALF_HOUR);
  }

  /** In the hour that comes twice, it names the zone. */
  clock(time, withSeconds = this.span < 600) {
    if (time >= this.day.length) return "24:00";
    const within = Math.max(time, 0);
    const text = new Date(1000 * this.wall(within)).toISOString().slice(11, withSeconds ? 19 : 16);
    return `${text} ${this.day.zones[Math.floor(within / HALF_HOUR)]}`.trim();
  }

  titleOf({ row, item }) {
    return `${item.urgent ? "urgent: " : ""}${item.title ?? row.title}`;
  }

  times({ start, end }) {
    const brief = end - start < 10 * 60;
    return `${this.clock(start, brief)}–${this.clock(end, brief)}`;
  }

  nearest(items, time, reach = Infinity) {
    const away = ({ start, end }) => Math.max(start - time, time - end, 0);
    const best = items.reduce((a, b) => (away(b) < away(a) ? b : a), items[0]);
    return best && away(best) <= reach ? best : undefined;
  }

  /** What is within `reach` pixels of a point of the canvas. */
  at(x, y, reach) {
    const pixel = this.span / this.canvas.clientWidth;
    const time = this.start + x * pixel;
    const off = ({ top, height }) => Math.max(top - y, y - top - height, 0);
    const rows = this.rows.filter((row) => off(row) <= reach / 2).sort((a, b) => off(a) - off(b));
    const gaps = { key: "gap", kind: "gap", items: this.day.gaps };
    return [...rows, gaps].map((row) => ({ row, item: this.nearest(row.items, time, reach * pixel) })).find(({ item }) => item);
  }

  /** What a link leads to: the alert with that id, or else the sound or the alert that starts at the moment. */
  foundAt(moment, alert) {
    const rows = ["occurrence", "backdrop", "alert"].flatMap((kind) => this.allRows().filter((row) => row.kind === kind));
    const meant = ({ id, start }) => (alert ? id === alert : Math.abs(start - moment) <= ROUNDING);
    return rows.map((row) => ({ row, item: row.items.find(meant) })).find(({ item }) => item);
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
    this.changesOfClocks(width, height);
    this.ink("ink");
    if (this.moment !== null) pen.fillRect(this.x(this.moment) - 0.5, AXIS, 1, height);
    if (this.picked) this.outline(this.picked, height);
  }

  outline({ row: { key }, item }, fullHeight) {
    const { top, height } = this.rows.find((row) => row.key === key) ?? { top: AXIS, height: fullHeight - AXIS };
    for (const [, left, width] of this.boxes([item])) {
      const wide = Math.max(width + 6, key === "alert" ? 20 : 9);
      this.pen.lineWidth = 2;
      this.pen.beginPath();
      this.pen.roundRect(left + (width - wide) / 2, top + 1, wide, height - 2, 4);
      this.pen.stroke();
    }
  }

  changesOfClocks(width, height) {
    const { pen } = this;
    const { walls } = this.day;
    for (let half = 1; half < walls.length - 1; half++) {
      const jump = walls[half] - walls[half - 1] - HALF_HOUR;
      const x = this.x(half * HALF_HOUR);
      if (!jump || x < 0 || x > width) continue;
      const text = `clocks go ${jump < 0 ? "back" : "forward"}`;
      this.ink("warning");
      // The time that comes twice, both times.
      if (jump < 0) this.faded(0.12, () => pen.fillRect(this.x(half * HALF_HOUR + jump), AXIS, (-2 * jump * width) / this.span, height));
      pen.fillRect(x - 0.5, AXIS, 1, height);
      pen.fillText(text, Math.min(x + 4, width - pen.measureText(text).width), this.rows.find(({ kind }) => kind === "level")?.top + 10);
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
    const least = this.day.zones.some(Boolean) ? 96 : 62; // pixels between labels
    const step = STEPS.find((each) => (each / this.span) * width >= least) ?? STEPS.at(-1);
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

  /** An urgent one is a triangle, so that it differs in more than colour. */
  alert({ items, top, height }) {
    const { pen } = this;
    const y = top + height / 2;
    for (const urgent of [false, true]) {
      this.ink(urgent ? "alert" : "warning");
      for (const [, left, width] of this.boxes(items.filter((item) => item.urgent === urgent))) {
        const [middle, wide] = [left + width / 2, Math.max(width, 9)];
        pen.beginPath();
        if (urgent) [[-7, 6], [0, -7], [7, 6]].forEach(([x, down]) => pen.lineTo(middle + x, y + down));
        else pen.roundRect(middle - wide / 2, y - 4.5, wide, 9, 4.5);
        pen.fill();
        if (urgent) pen.fillRect(left, y + 3, width, 3);
      }
    }
  }

  scene({ items, top, height }) {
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
      this.caption(scene.title, left, width, top + height / 2);
    }
  }

  backdrop({ items, top, height }) {
    for (const [{ title }, left, width] of this.boxes(items)) {
      this.ink("accent");
      this.faded(0.25, () => this.pen.fillRect(left, top + 3, Math.max(width, 1), height - 6));
      this.caption(title, left, width, top + height / 2);
    }
  }

  room({ items, top, height }) {
    this.ink("well");
    this.faded(0.6, () => this.pen.fillRect(0, top + 2, this.canvas.clientWidth, height - 4));
    for (const [{ deaf, title }, left, width] of this.boxes(items)) {
      this.ink(deaf ? "warning" : "accent");
      this.faded(deaf || width > 44 ? 0.3 : 0.85, () => this.pen.fillRect(left, top + 4, Math.max(width, 1), height - 8));
      if (deaf) this.caption(title, left, width, top + height / 2);
    }
  }

  masked({ items, top, height }) {
    this.ink("warning");
    for (const [, left, width] of this.boxes(items)) this.faded(0.6, () => this.pen.fillRect(left, top + 5, Math.max(width, 1), height - 10));
  }

  /** As much of a title as fits in a box. */
  caption(title, left, width, y) {
    if (width < 44) return;
    const letters = [...title];
    const text = () => (letters.join("") === title ? title : `${letters.join("").trimEnd()}…`);
    while (this.pen.measureText(text()).width > width - 12) letters.pop();
    this.ink("ink");
    this.pen.fillText(text(), left + 6, y + 0.5);
  }

  level({ items, top, height }) {
    const sorted = items.map(({ level }) => level).sort((a, b) => a - b);
    const low = sorted[Math.floor(sorted.length / 50)];
    const range = Math.max(sorted.at(-1) - low, 20);
    this.ink("faint");
    this.pen.beginPath();
    for (const [{ level }, left, width] of this.boxes(items)) {
      this.pen.rect(left, top + height - 4, Math.max(width, 1), -3 - ((height - 11) * Math.max(level - low, 0)) / range);
    }
    this.faded(0.4, () => this.pen.fill());
  }

  occurrence({ items, top, height, sound }) {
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
      if (gap.scheduled && width < 24) continue; // a recorder's many pauses would hide the whole day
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

function occurrences(tenths) {
  return Array.from({ length: tenths.length / 2 }, (_, place) => {
    const start = tenths[2 * place] / 10;
    return { start, end: start + tenths[2 * place + 1] / 10 };
  });
}
