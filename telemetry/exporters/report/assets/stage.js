// Gives each lane a canvas, and paints those that are on the screen.
import { Brush } from "./brush.js";
import { make } from "./dom.js";
import { listen } from "./gestures.js";
import { showTip } from "./tip.js";

export class Stage {
  constructor(view) {
    this.view = view;
    this.lanes = new Map();
    this.visible = new Set();
    this.watcher = new IntersectionObserver((entries) => this.notice(entries), { rootMargin: "300px" });
    const repaint = () => (this.frame ??= requestAnimationFrame(() => this.paint()));
    view.listeners.push(repaint);
    new ResizeObserver(repaint).observe(document.body);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
    addEventListener("beforeprint", () => this.paint(this.lanes.keys()));
    addEventListener("wheel", () => showTip(null), { passive: true });
  }

  /** A lane has a `label`, a `height` and `draw(brush)`; and what it answers of gestures.js. */
  add(lane, classes = "") {
    const canvas = make("canvas");
    canvas.style.height = `${lane.height}px`;
    canvas.tabIndex = 0;
    canvas.ariaLabel = lane.label;
    lane.canvas = canvas;
    this.lanes.set(canvas, lane);
    this.watcher.observe(canvas);
    listen(canvas, this.view, lane);
    lane.heading = make("span", lane.label);
    lane.heading.title = lane.label;
    return make(`div.lane.${classes}`, lane.heading, canvas);
  }

  notice(entries) {
    for (const { target, isIntersecting } of entries) {
      this.visible[isIntersecting ? "add" : "delete"](target);
      if (!isIntersecting) target.width = 0; // Gives its pixels back.
    }
    this.paint();
  }

  paint(canvases = this.visible) {
    this.frame = null;
    for (const canvas of canvases) {
      if (!canvas.clientWidth) continue;
      const brush = new Brush(canvas, this.view);
      this.lanes.get(canvas).draw(brush);
      if (this.view.marked) {
        const [left, right] = this.view.marked.map((time) => brush.x(time));
        brush.pen.globalAlpha = 0.2;
        brush.box("accent", left, 0, right - left, brush.height);
      }
    }
  }
}
