// The stretch of time that every lane shows, and what is picked out in it.

const NARROWEST_NS = 200;

export class View {
  constructor(end) {
    this.end = Math.max(end, NARROWEST_NS);
    this.from = 0;
    this.span = this.end;
    this.name = null; // The number of a name whose launches stand out.
    this.picked = null; // A lane and an index.
    this.marked = null; // Two times, while a stretch is being dragged out.
    this.listeners = [];
  }

  get to() {
    return this.from + this.span;
  }

  set(changes = {}) {
    Object.assign(this, changes);
    for (const listener of this.listeners) listener();
  }

  show(from, wanted) {
    const span = Math.min(this.end, Math.max(NARROWEST_NS, wanted));
    this.set({ span, from: Math.max(0, Math.min(this.end - span, from + (wanted - span) / 2)) });
  }

  showAround(time, span) {
    this.show(time - span / 2, span);
  }

  showAll() {
    this.show(0, this.end);
  }

  pan(widths) {
    this.show(this.from + widths * this.span, this.span);
  }

  /** The time that is `anchor` of the way across stays where it is. */
  zoom(factor, anchor = 0.5) {
    const span = Math.min(this.end, Math.max(NARROWEST_NS, this.span / factor));
    this.show(this.from + anchor * (this.span - span), span);
  }
}
