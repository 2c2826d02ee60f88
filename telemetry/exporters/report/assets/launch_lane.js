// One queue's launches, or one direction's copies.
import { stretches } from "./brush.js";
import { firstWhere } from "./data.js";
import { paintLaunches } from "./launch_paint.js";
import { duration, moment, size, whole } from "./wording.js";

const CROWD = 8; // More than this under the pointer cannot be told apart.

export class LaunchLane {
  constructor(track, { kind, which, launches, folds }, names, view) {
    Object.assign(this, { launches, folds, names, view });
    this.isCompute = kind === "kernel" || kind === "graph";
    this.height = this.isCompute ? 28 : 22;
    const queue = which === null ? "other queues" : `queue ${which}`;
    const copies = String(which).replaceAll("_", " ");
    this.label = { kernel: queue, graph: `${queue}, graphs`, copy: copies, fill: "fills" }[kind];
    this.partial = stretches(track.steps, (step) => (this.isCompute ? step.kernelsMissing : step.copiesMissing));
  }

  isPartial(time) {
    const found = this.partial[firstWhere(this.partial.length, (i) => this.partial[i][1] > time)];
    return Boolean(found) && found[0] <= time;
  }

  draw(brush) {
    const { view, launches } = this;
    brush.grid();
    for (const [from, to] of this.partial) brush.hatch(from, to);
    paintLaunches(brush, this);
    const [first, last] = launches.between(view.from, view.to);
    if (first >= last && this.isPartial(view.from + view.span / 2) && !this.foldAt(view.from + view.span / 2)) {
      brush.label("quiet", "none timed here; some may have run", 0, brush.width);
    }
    if (view.picked?.lane === this) {
      const begin = launches.begin[view.picked.index];
      const [left, right] = [brush.x(begin), brush.x(begin + launches.duration[view.picked.index])];
      Object.assign(brush.pen, { strokeStyle: brush.colour("ink"), lineWidth: 1.5 });
      brush.pen.strokeRect(left, 2.5, Math.max(1, right - left - 1), brush.height - 5);
    }
  }

  foldAt(time) {
    return this.folds.find((fold) => fold.begin <= time && time <= fold.end);
  }

  /** The launch at this time, or else the nearest; and how many are that near. */
  near(time, slack) {
    const { begin, duration: lasting } = this.launches;
    const [first, last] = this.launches.between(time - slack, time + slack);
    let [index, least, count, longest] = [-1, Infinity, 0, -1];
    for (let i = first; i < last; i++) {
      const distance = Math.max(0, begin[i] - time, time - begin[i] - lasting[i]);
      if (distance > slack) continue;
      count++;
      if (distance <= least) [index, least] = [i, distance];
      if (longest < 0 || lasting[i] > lasting[longest]) longest = i;
    }
    const isCrowd = count > CROWD && lasting[index] < slack;
    return { index: isCrowd ? longest : index, count, isCrowd };
  }

  describe(time, slack) {
    const { index, count, isCrowd } = this.near(time, slack);
    const sample = this.isPartial(time) && "Only some launches were timed here, so a gap need not be idle time.";
    const fold = !count && this.foldAt(time);
    if (fold) return {
      title: `${whole(fold.launches)} timed launches, left out to keep the page small`,
      facts: [
        ["Their time", `${duration(fold.time)} in ${duration(fold.end - fold.begin)}`],
        ["Longest", `${duration(fold.longest)}, ${this.names[fold.longest_name].short}`],
      ],
      note: sample,
    };
    if (!count) return sample && { title: "No timed launch", note: sample };
    const about = this.about(index);
    return isCrowd ? { ...about, note: `The longest of ${whole(count)} timed here. Zoom in to see each.` } : about;
  }

  about(index) {
    const value = (key) => this.launches.value(key, index);
    const [name, lasting, amount] = [this.names[value("name")], value("duration"), value("size")];
    const threads = value("threads") ? `, each of ${whole(value("threads"))} threads` : "";
    return {
      title: name.short,
      isName: true,
      facts: [
        ["Took", (value("bounded") ? "≤" : "") + duration(lasting)],
        ["Began at", moment(this.launches.begin[index], 1e3)],
        value("wait") && ["Queued for", duration(value("wait") - 1)],
        amount && name.kind === "kernel" && ["Blocks", whole(amount) + threads],
        amount && !this.isCompute && ["Size", size(amount)],
        amount && lasting && !this.isCompute && ["Rate", `${size((amount / lasting) * 1e9)}/s`],
      ],
      note: value("weight") > 1 && `A sample, which stands for ${whole(value("weight"))} launches.`,
    };
  }

  pick(time, slack) {
    const { index } = this.near(time, slack);
    this.view.set({ picked: index < 0 ? null : { lane: this, index } });
  }

  /** Picks the next launch or the one before; of the name that stands out, if one does. */
  step(by) {
    const { view, launches } = this;
    const [first, last] = launches.between(view.from, view.to);
    const at = view.picked?.lane === this ? view.picked.index : -1;
    let index = at >= first && at < last ? at + by : by > 0 ? first : last - 1;
    const exists = () => index >= 0 && index < launches.count;
    while (exists() && view.name !== null && launches.name[index] !== view.name) index += by;
    return exists() ? this.goTo(index, view.span) : null;
  }

  fit() {
    const { picked } = this.view;
    if (picked?.lane !== this) return null;
    return this.goTo(picked.index, Math.max(1000, 5 * this.launches.duration[picked.index]));
  }

  goTo(index, span) {
    const { view } = this;
    const time = this.launches.begin[index] + this.launches.duration[index] / 2;
    if (span !== view.span || time < view.from || time > view.to) view.showAround(time, span);
    view.set({ picked: { lane: this, index } });
    return { time, about: this.about(index) };
  }
}
