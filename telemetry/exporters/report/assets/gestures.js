// What the pointer, the wheel and the keys do in a lane.
import { showTip } from "./tip.js";

const CLICK_PX = 4;

export function listen(canvas, view, lane) {
  const across = (event) => (event.clientX - canvas.getBoundingClientRect().left) / canvas.clientWidth;
  const timeAt = (event) => view.from + across(event) * view.span;
  const slack = () => (3 * view.span) / canvas.clientWidth;
  const describe = (event) => showTip(lane.describe?.(timeAt(event), slack()), event.clientX, event.clientY);
  let drag = null;

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, time: timeAt(event), marks: lane.isRuler || event.shiftKey };
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag) return describe(event);
    drag.hasMoved ||= Math.abs(event.clientX - drag.x) > CLICK_PX;
    if (!drag.hasMoved) return;
    showTip(null);
    if (drag.marks) view.set({ marked: [drag.time, timeAt(event)].sort((a, b) => a - b) });
    else view.show(view.from + drag.time - timeAt(event), view.span);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (view.marked) view.show(view.marked[0], view.marked[1] - view.marked[0]);
    if (drag && !drag.hasMoved) {
      lane.pick?.(timeAt(event), slack());
      describe(event);
    }
  });
  canvas.addEventListener("lostpointercapture", () => {
    drag = null;
    if (view.marked) view.set({ marked: null });
  });
  canvas.addEventListener("pointerleave", (event) => event.pointerType !== "touch" && showTip(null));
  canvas.addEventListener("blur", () => showTip(null));
  canvas.addEventListener("dblclick", (event) => view.zoom(event.shiftKey ? 1 / 4 : 4, across(event)));
  canvas.addEventListener("wheel", (event) => {
    const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => (event.deltaMode ? 30 : 1) * delta);
    showTip(null);
    if (event.ctrlKey || event.metaKey) view.zoom(2 ** (Math.max(-60, Math.min(60, -dy)) / 70), across(event));
    else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) view.pan((dx || dy) / canvas.clientWidth);
    else return; // The page scrolls.
    event.preventDefault();
  }, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    const action = actionsOfKeys(canvas, view, lane)[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    showTip(null);
    action();
  });
}

function actionsOfKeys(canvas, view, lane) {
  const move = (by) => {
    const all = [...canvas.closest(".chart").querySelectorAll("canvas")].filter((each) => each.offsetParent);
    all[all.indexOf(canvas) + by]?.focus();
  };
  const tell = (found) => {
    if (!found) return;
    const box = canvas.getBoundingClientRect();
    showTip(found.about, box.left + ((found.time - view.from) / view.span) * box.width, box.bottom - 12);
  };
  const [left, right] = [() => view.pan(-0.15), () => view.pan(0.15)];
  const [closer, further] = [() => view.zoom(1.6), () => view.zoom(1 / 1.6)];
  return {
    arrowleft: left, a: left,
    arrowright: right, d: right,
    "+": closer, "=": closer, w: closer,
    "-": further, s: further,
    0: () => view.showAll(),
    arrowup: () => move(-1),
    arrowdown: () => move(1),
    n: () => tell(lane.step?.(1)),
    p: () => tell(lane.step?.(-1)),
    f: () => tell(lane.fit?.()),
    escape: () => view.set({ name: null, picked: null }),
  };
}
