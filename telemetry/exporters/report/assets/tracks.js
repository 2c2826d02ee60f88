// The timeline: for each process and GPU, its busy share and then its lanes.
import { BusyLane } from "./busy_lane.js";
import { button, byId, make, swatch } from "./dom.js";
import { LaunchLane } from "./launch_lane.js";
import { Ruler } from "./ruler.js";
import { UnfinishedLane } from "./unfinished_lane.js";
import { whole } from "./wording.js";

const MOST_LANES_OPEN = 24;
const [PLAIN, COLLECTIVE, TRANSFER] = [0, 7, 8];

export class Tracks {
  constructor({ content, names, tracks }, stage) {
    Object.assign(this, { names, stage, view: stage.view });
    const remarks = [...content.verdicts, ...content.findings];
    const shown = tracks.filter((track) => track.gpu || track.lanes.length);
    let room = MOST_LANES_OPEN;
    this.all = shown.map((track) => this.build(track, remarks, (room -= track.lanes.length) >= 0));
    if (!shown.length) return;
    byId("timeline").hidden = false;
    byId("tracks").append(stage.add(new Ruler(), "ruler"), ...this.all.map((each) => each.element));
    byId("zoom-in").addEventListener("click", () => this.view.zoom(2));
    byId("zoom-out").addEventListener("click", () => this.view.zoom(1 / 2));
    byId("zoom-all").addEventListener("click", () => this.view.showAll());
    this.explain();
    this.listColours();
  }

  build(track, remarks, isOpen) {
    const lanes = track.lanes.map((lane) => new LaunchLane(track, lane, this.names, this.view));
    const marks = remarks.flatMap((remark) => remark.moments
      .filter((moment) => isOf(track, moment))
      .map((moment) => ({ ...remark, time: timeOf(track, moment) })));
    const body = make("div");
    const open = (wanted) => {
      if (!lanes.length) return;
      if (wanted && !body.firstChild) body.append(...lanes.map((lane) => this.stage.add(lane)));
      body.hidden = !wanted;
      heading.ariaExpanded = wanted;
    };
    const where = track.gpu ? [track.model, track.gpu].filter(Boolean).join(" · ") : "on the host";
    const heading = button("button", () => open(body.hidden), make("b", track.label), make("span.quiet", where));
    const busy = track.gpu && this.stage.add(new BusyLane(track, marks));
    const unfinished = track.unfinished && this.stage.add(new UnfinishedLane(track));
    open(isOpen || remarks[0].moments.slice(0, 1).some((moment) => isOf(track, moment)));
    return { track, lanes, open, element: make("div.track", heading, busy, body, unfinished) };
  }

  explain() {
    const lanes = this.all.flatMap((each) => each.lanes);
    const note = (lead, rest) => byId("timeline-notes").append(make("p", make("b", lead), ` ${rest}`));
    const sum = (items, count) => items.reduce((total, each) => total + count(each), 0);
    const kept = sum(lanes, (lane) => lane.launches.count);
    const folded = sum(lanes, (lane) => sum(lane.folds, (fold) => fold.launches));
    if (lanes.some((lane) => lane.partial.length)) note(
      "Where a lane is hatched, its launches are only a sample.",
      "A gap there need not be idle time: the busy lane takes in the rest.",
    );
    if (folded) note(
      `${whole(kept)} of ${whole(kept + folded)} timed launches are drawn one by one.`,
      "The others are merged into grey blocks. The busy lane and every total take in all of them.",
    );
  }

  listColours() {
    const drawn = new Set(this.all.flatMap(({ lanes }) => lanes.map((lane) => lane.isCompute)));
    const has = (colour) => this.names.some((name) => name.colour === colour);
    const tops = this.names.filter(({ colour }) => colour > PLAIN && colour < COLLECTIVE);
    const entries = !drawn.has(true) ? [] : tops.sort((a, b) => a.colour - b.colour).map((name) => {
      const number = this.names.indexOf(name);
      const toggle = () => this.view.set({ name: this.view.name === number ? null : number });
      const entry = button("button", toggle, swatch(name.colour), make("span.code", name.brief));
      entry.title = name.short;
      this.view.listeners.push(() => (entry.ariaPressed = this.view.name === number));
      return make("li", entry);
    });
    const others = [[PLAIN, "other kernels", true], [COLLECTIVE, "collectives", true], [TRANSFER, "copies", false]];
    for (const [colour, words, isCompute] of others) {
      if (has(colour) && drawn.has(isCompute)) entries.push(make("li", swatch(colour), words));
    }
    const reset = button("button.link", () => this.view.set({ name: null }), "Show all kernels");
    reset.hidden = true;
    this.view.listeners.push(() => (reset.hidden = this.view.name === null));
    byId("colours").append(...entries, make("li", reset));
  }

  /** A function that shows the name's longest launch, if any of them is drawn. */
  wayToLongest(number) {
    let best = null;
    for (const track of this.all) {
      for (const lane of track.lanes) {
        const { name, duration } = lane.launches;
        for (let i = name.indexOf(number); i >= 0; i = name.indexOf(number, i + 1)) {
          if (!best || duration[i] > best.duration) best = { track, lane, index: i, duration: duration[i] };
        }
      }
    }
    return best && (() => {
      best.track.open(true);
      this.view.set({ name: number, picked: { lane: best.lane, index: best.index } });
      best.lane.fit();
      best.lane.canvas.scrollIntoView({ block: "center" });
      best.lane.canvas.focus();
    });
  }

  /** A function that shows the moment, if its process is drawn. */
  wayToMoment(moment) {
    const found = moment && this.all.find(({ track }) => isOf(track, moment));
    return found && (() => {
      found.open(true);
      this.view.showAround(timeOf(found.track, moment), Math.min(this.view.end, 10e9));
      found.element.scrollIntoView({ block: "center" });
      found.element.querySelector("canvas").focus();
    });
  }
}

const isOf = (track, [process, gpu]) => track.process === process && (!gpu || gpu === track.gpu);
const timeOf = (track, [, , seconds]) => Math.min(track.started + seconds * 1e9, track.end);
