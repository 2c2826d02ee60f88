// The chart of memory. It shows the same stretch of time as the timeline.
import { byId, fill, make, swatch } from "./dom.js";
import { MemoryLane, lineColour } from "./memory_lane.js";
import { Ruler } from "./ruler.js";

const MOST_IN_THE_LEGEND = 8;

function withScale(lane, stage) {
  const element = stage.add(lane, "memory");
  for (const [y, words] of lane.scale) {
    const mark = make("small", words);
    mark.style.top = `${y}px`;
    lane.heading.append(mark);
  }
  return element;
}

export function showMemory(tracks, stage) {
  const holders = tracks.filter((track) => Object.keys(track.memory).length);
  const processes = [...new Map(holders.map((track) => [track.process, track.label]))];
  const colourOf = (track) => lineColour(processes.findIndex(([id]) => id === track.process));
  const hasTwoGpus = (track) => holders.some((each) => each.process === track.process && each.gpu && each !== track);
  const lanes = ["device", "managed", "pinned"].flatMap((kind) => {
    const lines = holders.filter((track) => track.memory[kind]).map((track) => ({
      ...track.memory[kind],
      label: track.gpu && hasTwoGpus(track) ? `${track.label}, ${track.gpu.slice(0, 16)}` : track.label,
      colour: colourOf(track),
      end: track.end,
    }));
    return lines.length ? [withScale(new MemoryLane(kind, lines), stage)] : [];
  });
  if (!lanes.length) return;
  const { view } = stage;
  byId("memory-all").addEventListener("click", () => view.showAll());
  view.listeners.push(() => (byId("memory-all").hidden = view.span === view.end));
  const entries = processes.map(([, label], i) => make("li", swatch(lineColour(i)), label));
  fill(
    "memory",
    make("div.chart", stage.add(new Ruler(), "ruler"), ...lanes),
    entries.length > 1 && entries.length <= MOST_IN_THE_LEGEND && make("ul.legend", ...entries),
  );
}
