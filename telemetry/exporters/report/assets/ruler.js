// The time axis, above a bar that shows which part of the run is in view.
import { duration, moment } from "./wording.js";

export class Ruler {
  label = "Time";
  height = 28;
  isRuler = true;

  draw(brush) {
    const { view, width, height } = brush;
    const { step, times } = brush.ticks();
    for (const time of times) {
      const [x, words] = [Math.round(brush.x(time)), moment(time, step)];
      brush.box("rule", x, 6, 1, height);
      if (x + brush.pen.measureText(words).width + 6 < width) brush.text("quiet", words, x + 5, 16);
    }
    if (view.span < view.end) {
      const shown = Math.max(6, (view.span / view.end) * width);
      brush.box("rule", 0, 0, width, 3);
      brush.box("accent", Math.min(width - shown, (view.from / view.end) * width), 0, shown, 3);
    }
    const [from, to] = view.marked ?? [view.from, view.to];
    this.heading.textContent = duration(to - from);
  }
}
