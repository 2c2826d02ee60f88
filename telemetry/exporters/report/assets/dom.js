// Makes elements. A string only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

/** `what` is a tag and its classes, such as "p.quiet". Empty children are left out. */
export function make(what, ...children) {
  const [tag, ...classes] = what.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  element.append(...children.filter(Boolean));
  return element;
}

export function button(what, onClick, ...children) {
  const element = make(what, ...children);
  element.addEventListener("click", onClick);
  return element;
}

export function swatch(colour) {
  const element = make("span.swatch");
  element.style.background = `var(--colour-${colour})`;
  return element;
}

export function fill(sectionId, ...children) {
  const section = byId(sectionId);
  section.append(...children.filter(Boolean));
  section.hidden &&= !children.some(Boolean);
}
