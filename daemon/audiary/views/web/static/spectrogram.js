// From silence, which is the style sheet's --night, to the loudest.
const STOPS = [[13, 16, 36], [38, 42, 104], [33, 112, 142], [52, 184, 160], [205, 232, 130], [255, 250, 224]];

const COLOURS = Array.from({ length: 256 }, (_, shade) => {
  const place = (shade / 256) ** 1.3 * (STOPS.length - 1);
  const [from, to] = STOPS.slice(Math.floor(place));
  return [...from.map((value, channel) => value + (to[channel] - value) * (place % 1)), 255];
});

/** `encoded` is base64 of a row of `bands` bytes for each 100 ms, low band first. A short one is centred. */
export function paint(canvas, encoded, bands, leastTicks = 0) {
  const shades = atob(encoded);
  const ticks = shades.length / bands;
  const image = new ImageData(ticks, bands);
  for (let place = 0; place < shades.length; place++) {
    const pixel = (bands - 1 - (place % bands)) * ticks + Math.floor(place / bands);
    image.data.set(COLOURS[shades.charCodeAt(place)], 4 * pixel);
  }
  Object.assign(canvas, { width: Math.max(ticks, leastTicks), height: bands });
  canvas.getContext("2d").putImageData(image, (canvas.width - ticks) >> 1, 0);
}
