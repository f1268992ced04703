// Makes each time in the diary a link to its place on the timeline.

import { HALF_HOUR } from "./timeline.js";

const MINUTE = 60;

/** `day` is the timeline's. In the hour that comes twice, the diary follows a time with its zone's name. */
export function linkTimes(diary, { origin, length, walls, zones, alerts }) {
  const names = [...new Set(zones)].filter(Boolean).map((zone) => zone.replace("+", "\\+"));
  const clock = `\\b(\\d\\d):([0-5]\\d)\\b(?: (${names.join("|") || "(?!)"}))?`;
  const pattern = new RegExp(`${clock}(?:–${clock})?`, "g");
  const moment = (hours, minutes, zone = "") => {
    const wall = 3600 * hours + MINUTE * minutes;
    const place = walls.findIndex((start, half) => start <= wall && wall < start + HALF_HOUR && zones[half] === zone);
    return hours === "24" ? length : place < 0 ? NaN : place * HALF_HOUR + wall - walls[place];
  };

  const walker = document.createTreeWalker(diary, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) if (!walker.currentNode.parentElement.closest("a")) texts.push(walker.currentNode);
  for (const text of texts) {
    for (const found of [...text.data.matchAll(pattern)].reverse()) {
      const start = moment(...found.slice(1, 4));
      if (Number.isNaN(start)) continue;
      const seconds = Math.max(found[4] ? moment(...found.slice(4)) - start || 0 : 0, MINUTE);
      const line = text.parentElement.closest("li")?.textContent;
      const alert = alerts.find((each) => start <= each.start && each.start < start + MINUTE && line?.includes(each.title));
      const href = alert ? `#at=${origin + alert.start}&alert=${alert.id}` : `#at=${origin + start}&for=${seconds}`;
      const time = text.splitText(found.index);
      time.splitText(found[0].length);
      const link = Object.assign(document.createElement("a"), { href });
      time.replaceWith(link);
      link.append(time);
    }
  }
}
