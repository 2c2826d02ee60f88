// The busy share over time, from the totals: so it takes in the launches that were not timed.
import { stretches } from "./brush.js";
import { duration, moment, percent, whole } from "./wording.js";

function shareOf({ share, upperBound, estimated }) {
  if (upperBound) return `≤${Math.max(1, Math.round(share * 100))}%`;
  const words = percent(share);
  return estimated && !/^[<>]/.test(words) ? `~${words}` : words;
}

export class BusyLane {
  label = "busy";
  height = 44;

  /** Each of the `marks` is a finding, with its `time`. */
  constructor(track, marks) {
    this.track = track;
    this.marks = marks;
  }

  draw(brush) {
    const { steps } = this.track;
    const [top, floor] = [6, brush.height - 3];
    const shown = steps.filter((step) => step.end > brush.view.from && step.begin < brush.view.to);
    brush.grid();
    const [begin, end] = [brush.x(this.track.begin), brush.x(this.track.end)];
    brush.box("shade", begin, top, end - begin, floor - top); // Its top is 100%.
    for (const step of shown.filter((each) => each.share !== null)) {
      const [left, right] = [step.begin, step.end].map((time) => Math.round(brush.x(time)));
      const y = Math.round(floor - step.share * (floor - top));
      brush.box("busy-fill", left, y, right - left, floor - y);
      brush.box("busy", left, y - 1, right - left, 1.5);
      if (right - left < 44) continue;
      const words = shown.length > 2 ? shareOf(step) : `${shareOf(step)} over ${duration(step.end - step.begin)}`;
      const fits = brush.pen.measureText(words).width < right - left;
      if (fits) brush.text("ink", words, (left + right) / 2, step.share > 0.45 ? y + 9 : y - 8, "center");
    }
    for (const [from, to] of stretches(steps, (step) => !step.traced)) brush.hatch(from, to, "not traced");
    const isUnmeasured = (step) => step.traced && step.share === null;
    for (const [from, to] of stretches(steps, isUnmeasured)) brush.hatch(from, to, "not measured");
    for (const { time, severity } of this.marks) brush.flag(severity, time);
  }

  describe(time, slack) {
    const mark = this.marks.find((each) => Math.abs(each.time - time) <= 2 * slack);
    if (mark) return { title: mark.title, facts: [["From", moment(mark.time, 1e8)]], note: mark.sentence };
    const step = this.track.steps.find((each) => each.begin <= time && time < each.end);
    if (!step) return null;
    const length = step.end - step.begin;
    const when = ["Between", `${moment(step.begin, 1e7)} and ${moment(step.end, 1e7)}`];
    if (!step.traced) return { title: "Not traced", facts: [when], note: "The GPU may have been busy." };
    return {
      title: step.share === null ? "Busy time not measured" : `Busy ${shareOf(step)}`,
      facts: [
        when,
        step.traced < 0.9 * length && ["Traced for", duration(step.traced)],
        ["Launches", whole(step.launches)],
      ],
    };
  }
}
