// The box that says what is under the pointer.
import { byId, make } from "./dom.js";

/** `about` has a `title`, and may have `facts` in pairs and a `note`. Without it, the box goes. */
export function showTip(about, x, y) {
  const tip = byId("tip");
  tip.hidden = !about;
  if (!about) return;
  const facts = (about.facts ?? []).filter(Boolean);
  tip.replaceChildren(
    make(about.isName ? "h3.code" : "h3", about.title),
    make("dl", ...facts.flatMap(([what, value]) => [make("dt", what), make("dd", value)])),
    make("p", about.note),
  );
  const { offsetWidth: width, offsetHeight: height } = tip;
  const room = document.documentElement;
  tip.style.left = `${Math.max(8, Math.min(x + 14, room.clientWidth - width - 8))}px`;
  tip.style.top = `${Math.max(8, y + 18 + height < room.clientHeight ? y + 18 : y - height - 18)}px`;
}
