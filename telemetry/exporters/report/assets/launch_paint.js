// Paints launches: a box for each that is wide enough, and the rest by the column of pixels.
import { whole } from "./wording.js";

const COLOURS = 9;
const FADED = COLOURS; // For all but the name that stands out.
const LEAST_BOX_PX = 4;
const LEAST_FOLD_PX = 16;
const COLUMN_PX = 2;

export function paintLaunches(brush, lane) {
  const { launches, folds, names } = lane;
  const { view, width } = brush;
  const { begin, duration, name, weight } = launches;
  const [first, last] = launches.between(view.from, view.to);
  const colours = Uint8Array.from(names, (each, n) => ((view.name ?? n) === n ? each.colour : FADED));
  const count = Math.ceil(width / COLUMN_PX);
  const cover = new Float32Array(count * (COLOURS + 1));
  const [from, scale] = [view.from, width / view.span / COLUMN_PX];
  const spread = (left, right, colour, density) => {
    for (let column = Math.max(0, Math.floor(left)); column < right && column < count; column++) {
      cover[column * (COLOURS + 1) + colour] += density * (Math.min(right, column + 1) - Math.max(left, column));
    }
  };
  for (const fold of folds) {
    const [left, right] = [fold.begin, Math.max(fold.end, fold.begin + 1)].map((time) => (time - from) * scale);
    if (right < 0 || left > count) continue;
    if (right - left >= LEAST_FOLD_PX / COLUMN_PX) paintFold(brush, fold);
    else spread(left, right, FADED, (Math.max(fold.time, 1) * scale) / (right - left));
  }
  const boxes = [];
  // Where there are few, even a narrow one can be told from its neighbours.
  const leastBox = last - first < width / 4 ? 0 : LEAST_BOX_PX / COLUMN_PX;
  for (let i = first; i < last; i++) {
    const left = (begin[i] - from) * scale;
    const right = left + Math.max(duration[i], 1) * scale;
    if (right - left < leastBox) spread(left, right, colours[name[i]], weight[i]);
    else if (right >= 0) boxes.push(i);
  }
  brush.pen.font = `11px ${brush.colour("mono")}`;
  const letter = brush.pen.measureText("m").width;
  for (const i of boxes) paintBox(brush, begin[i], duration[i], colours[name[i]], names[name[i]].short, letter);
  for (let column = 0; column < count; column++) {
    const parts = cover.subarray(column * (COLOURS + 1), (column + 1) * (COLOURS + 1));
    paintColumn(brush, column * COLUMN_PX, parts, lane.isPartial(from + (column + 0.5) / scale));
  }
  brush.pen.font = `11px ${brush.colour("sans")}`;
}

const paintOf = (colour) => (colour === FADED ? "hatch" : `colour-${colour}`);

function paintFold(brush, fold) {
  const [left, right] = [brush.x(fold.begin), brush.x(fold.end)];
  brush.box("hatch", left, 3, right - left, brush.height - 6);
  brush.label("quiet", `${whole(fold.launches)} left out`, left, right);
}

function paintBox(brush, begin, duration, colour, words, letter) {
  const [left, right] = [brush.x(begin), brush.x(begin + duration)];
  const width = right - left;
  brush.box(paintOf(colour), left, 3, width > 3 ? width - 1 : Math.max(1.5, width), brush.height - 6);
  const room = Math.floor((width - 10) / letter);
  if (room < Math.min(7, words.length)) return;
  const bare = words.length > room ? words.replace(/^(\w+::)+/, "") : words;
  const fitted = bare.length > room ? `${bare.slice(0, room - 1)}…` : bare;
  brush.text(colour === FADED ? "ink" : "on-colour", fitted, Math.max(left, 0) + 4, brush.height / 2 + 0.5);
}

/** Its height is the share of the time that is covered. A sample cannot tell that, so is a strip. */
function paintColumn(brush, x, parts, isSample) {
  const sum = parts.reduce((a, b) => a + b);
  if (!sum) return;
  const full = brush.height - 6;
  const height = isSample ? full * 0.45 : Math.max(2, Math.min(1, sum) * full);
  let y = isSample ? (brush.height + height) / 2 : brush.height - 3;
  parts.forEach((part, colour) => {
    if (!part) return;
    y -= (part / sum) * height;
    // A name that stands out must be seen, however little time it takes.
    const least = brush.view.name !== null && colour !== FADED ? 3 : 0;
    const own = Math.max(least, (part / sum) * height);
    brush.box(paintOf(colour), x, y, COLUMN_PX, own);
    if (least) y -= Math.max(0, own - (part / sum) * height);
  });
}
