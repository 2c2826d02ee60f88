// One kind of memory over time, with a line for each process and GPU.
import { firstWhere } from "./data.js";
import { moment, size } from "./wording.js";

const MOST_IN_A_TIP = 8;
const LINE_COLOURS = [1, 7, 2, 3, 5, 8, 4, 6];

export const lineColour = (index) => LINE_COLOURS[index % LINE_COLOURS.length];

export class MemoryLane {
  /** Each of the `lines` has a `label`, a `colour`, an `end`, and what packing.py gives of memory. */
  constructor(kind, lines) {
    this.label = kind;
    this.height = kind === "device" ? 190 : 84;
    this.lines = lines;
    const most = (values) => values.reduce((a, b) => Math.max(a, b), 0);
    const peak = most(lines.flatMap((line) => line.points.map(([, , high]) => high)));
    const capacities = new Set(lines.map((line) => line.capacity));
    const [capacity] = capacities;
    this.capacity = kind === "device" && capacities.size === 1 && capacity < 3 * peak ? capacity : null;
    this.top = Math.max(peak, this.capacity ?? 0, 1);
    const step = 2 ** Math.ceil(Math.log2(Math.max(1, (this.top * 22) / (this.height - 42))));
    const levels = Array.from({ length: Math.floor(this.top / step) + 1 }, (_, i) => i * step);
    this.scale = levels.map((bytes) => [Math.round(this.y(bytes)), bytes ? size(bytes) : "0"]);
  }

  y(bytes) {
    return this.height - 10 - (bytes / this.top) * (this.height - 42);
  }

  draw(brush) {
    const y = (bytes) => this.y(bytes);
    brush.grid();
    for (const [level] of this.scale) brush.box("rule", 0, level, brush.width, 1);
    for (const line of this.lines) this.drawLine(brush, line, y);
    if (this.capacity) {
      brush.box("quiet", 0, Math.round(y(this.capacity)), brush.width, 1);
      brush.text("quiet", `the GPU has ${size(this.capacity)}`, brush.width / 2, y(this.capacity) - 8, "center");
    }
    for (const [time] of this.lines.flatMap((line) => line.failures)) brush.flag("ERROR", time);
  }

  drawLine(brush, { points, end, colour }, y) {
    if (!points.length) return;
    const path = new Path2D();
    path.moveTo(brush.x(points[0][0]), y(0));
    points.forEach(([time, low, high, last], i) => {
      for (const bytes of [high, low, last]) path.lineTo(brush.x(time), y(bytes));
      path.lineTo(brush.x(points[i + 1]?.[0] ?? end), y(last));
    });
    const { pen } = brush;
    pen.strokeStyle = pen.fillStyle = brush.colour(`colour-${colour}`);
    Object.assign(pen, { lineWidth: 1.5, lineJoin: "round" });
    pen.stroke(path);
    if (this.lines.length > 1) return;
    path.lineTo(brush.x(end), y(0));
    pen.globalAlpha = 0.18;
    pen.fill(path);
    pen.globalAlpha = 1;
  }

  describe(time, slack) {
    for (const { failures, label } of this.lines) {
      const failure = failures.find(([when]) => Math.abs(when - time) <= 2 * slack);
      if (failure) return { title: `A request for ${size(failure[1])} failed`, note: label };
    }
    const held = this.lines.flatMap((line) => {
      const point = line.points[firstWhere(line.points.length, (i) => line.points[i][0] > time) - 1];
      return point && time <= line.end ? [{ line, low: point[1], high: point[2] }] : [];
    });
    if (!held.length) return null;
    const range = ({ low, high }) => (size(low) === size(high) ? size(low) : `${size(low)} to ${size(high)}`);
    const largest = held.sort((a, b) => b.high - a.high).slice(0, MOST_IN_A_TIP);
    return {
      title: `At ${moment(time, slack)}`,
      facts: largest.map((each) => [each.line.label, range(each)]),
      note: held.some(({ line }) => time > line.exactUntil) && "Read about once a second here.",
    };
  }
}
