// A launch that had not ended when its process was last seen, and so has no event.
import { duration } from "./wording.js";

export class UnfinishedLane {
  label = "unfinished";
  height = 22;

  constructor({ end, unfinished, suspects, suspectsComplete }) {
    [this.begin, this.end] = [end - unfinished, end];
    const names = suspects.map((name) => (name.length > 80 ? `${name.slice(0, 79)}…` : name));
    this.what = [...names, ...(suspectsComplete ? [] : ["another"])].join(" or ");
  }

  draw(brush) {
    const [left, right] = [brush.x(this.begin), brush.x(this.end)];
    brush.grid();
    brush.box("ERROR", left, brush.height / 2 - 1.5, Math.max(2, right - left), 3);
    brush.label("ERROR", this.what, left, right);
  }

  describe(time, slack) {
    if (time < this.begin - slack || time > this.end + slack) return null;
    return { title: this.what, isName: true, facts: [["Unfinished for", duration(this.end - this.begin)]] };
  }
}
