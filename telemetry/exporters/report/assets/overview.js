// The parts of the page that are only words: the heading, the verdict, the split and the notes.
import { button, byId, fill, make } from "./dom.js";

export function showOverview(content, tracks) {
  document.title = `${content.title} · gputap report`;
  byId("title").textContent = content.title;
  const started = new Date(content.started_ms).toLocaleString("en-GB", {
    year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short",
  });
  byId("facts").textContent = [started, ...content.facts].join(" · ");
  fill("alerts", ...content.alerts.map((alert) => make("p.alert", alert)));
  fill("verdicts", ...content.verdicts.map((each) => remarkOf(each, tracks)));
  fill("findings", ...content.findings.map((each) => remarkOf(each, tracks)));
  fill("figures", ...content.figures.map(([what, value]) => make("div", make("dt", what), make("dd", value))));
  showSplits(content);
  const notes = [
    ...content.warnings.map((text) => make("li.warning", text)),
    ...content.footnotes.map((text) => make("li", text)),
  ];
  fill("notes", notes.length && make("ul.quiet", ...notes));
}

function remarkOf(remark, tracks) {
  const show = tracks.wayToMoment(remark.moments[0]);
  return make(
    `article.remark.${remark.severity}.${remark.cleared ? "cleared" : ""}`,
    make(
      "div",
      make("h3", remark.title),
      make("span.quiet", remark.who),
      show && button("button.link", show, "Show in the timeline"),
    ),
    make("p.sentence", remark.sentence),
    ...remark.details.map((detail) => make("p.quiet", detail)),
    remark.next_step && make("p", make("b", "Next: "), remark.next_step),
  );
}

function showSplits({ splits, split_note: note }) {
  if (!splits.length) return;
  const rows = splits.map(({ label, detail, parts }) => {
    const pieces = parts.filter(([, share]) => share).map(([part, share, words]) => {
      const piece = make(`div.${part}`, make("span", words));
      piece.style.width = `${100 * share}%`;
      return piece;
    });
    const bar = make("div.parts", ...pieces);
    bar.role = "img";
    bar.title = bar.ariaLabel = parts.map(([part, , words]) => `${part} ${words}`).join(", ");
    return make("div.split", make("p", label, make("span.quiet", detail)), bar);
  });
  const entries = splits[0].parts
    .filter((_, place) => splits.some(({ parts }) => parts[place][1]))
    .map(([part]) => make("li", make(`span.swatch.${part}`), part));
  fill("time", ...rows, make("ul.legend", ...entries), note && make("p.quiet", note));
}
