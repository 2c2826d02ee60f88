// Draws on a lane's canvas in terms of time, in the page's colours.

const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200];
const TICK_ROOM = 110;

export class Brush {
  constructor(canvas, view) {
    const ratio = devicePixelRatio;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [Math.round(this.width * ratio), Math.round(this.height * ratio)];
    this.pen = canvas.getContext("2d");
    this.pen.scale(ratio, ratio);
    this.pen.textBaseline = "middle";
    this.view = view;
    this.style = getComputedStyle(document.documentElement);
    this.colours = new Map();
    this.pen.font = `11px ${this.colour("sans")}`;
  }

  colour(name) {
    if (!this.colours.has(name)) this.colours.set(name, this.style.getPropertyValue(`--${name}`));
    return this.colours.get(name);
  }

  /** Held near the canvas, which cannot draw shapes that are millions of pixels wide. */
  x(time) {
    const x = ((time - this.view.from) / this.view.span) * this.width;
    return Math.max(-4, Math.min(this.width + 4, x));
  }

  box(colour, x, y, width, height) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(x, y, width, height);
  }

  text(colour, words, x, y, align = "left") {
    [this.pen.fillStyle, this.pen.textAlign] = [this.colour(colour), align];
    this.pen.fillText(words, x, y);
  }

  flag(colour, time) {
    if (time < this.view.from || time > this.view.to) return;
    const x = Math.min(this.x(time), this.width - 2);
    this.box(colour, x - 1, 0, 2, this.height);
    this.box(colour, x - 4, 0, 8, 6);
  }

  /** Says that what is drawn over this time is not all that happened. */
  hatch(from, to, words = "") {
    const { pen, height } = this;
    const [left, right] = [this.x(from), this.x(to)];
    if (right <= left) return;
    pen.save();
    pen.beginPath();
    pen.rect(left, 2, right - left, height - 4);
    pen.clip();
    pen.beginPath();
    for (let x = Math.floor((left - height) / 6) * 6; x < right; x += 6) {
      pen.moveTo(x, height);
      pen.lineTo(x + height, 0);
    }
    pen.strokeStyle = this.colour("hatch");
    pen.stroke();
    pen.restore();
    this.label("quiet", words, left, right);
  }

  /** In the middle, if there is room. */
  label(colour, words, left, right) {
    const width = this.pen.measureText(words).width + 10;
    if (!words || width > right - left) return;
    this.box("paper", (left + right - width) / 2, this.height / 2 - 8, width, 16);
    this.text(colour, words, (left + right) / 2, this.height / 2, "center");
  }

  ticks() {
    const least = (this.view.span * TICK_ROOM) / this.width;
    const power = 10 ** Math.floor(Math.log10(least));
    const steps = least > 10e9 ? CLOCK_STEPS.map((s) => s * 1e9) : [1, 2, 5, 10].map((n) => n * power);
    const step = steps.find((each) => each >= least) ?? Math.ceil(least / 86400e9) * 86400e9;
    const first = Math.ceil(this.view.from / step);
    const count = Math.floor(this.view.to / step) - first + 1;
    return { step, times: Array.from({ length: count }, (_, i) => (first + i) * step) };
  }

  grid() {
    for (const time of this.ticks().times) this.box("rule", Math.round(this.x(time)), 0, 1, this.height);
  }
}

/** The stretches of time that the steps which pass `test` cover together. */
export function stretches(steps, test) {
  const found = [];
  for (const step of steps.filter(test)) {
    if (found.at(-1)?.[1] === step.begin) found.at(-1)[1] = step.end;
    else found.push([step.begin, step.end]);
  }
  return found;
}
