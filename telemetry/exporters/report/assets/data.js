// Unpacks what packing.py put in the page.
import { byId } from "./dom.js";

async function inflated(id) {
  const text = byId(id).textContent;
  const bytes = Uint8Array.fromBase64?.(text) ?? bytesOf(atob(text));
  byId(id).remove();
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

function bytesOf(binary) {
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** One lane's launches, in order of their beginning. */
class Launches {
  constructor(count, planes) {
    this.count = count;
    this.planes = planes;
    this.begin = this.column("begin", Float64Array);
    this.duration = this.column("duration", Float64Array);
    this.name = this.column("name", Uint32Array);
    this.weight = this.column("weight", Uint32Array);
    this.reach = new Float64Array(count); // The latest end so far, since launches may overlap.
    for (let i = 0, begin = 0, reach = 0; i < count; i++) {
      this.begin[i] = begin += this.begin[i];
      this.reach[i] = reach = Math.max(reach, begin + this.duration[i]);
    }
  }

  column(key, Numbers) {
    const numbers = new Numbers(this.count);
    this.planes[key].forEach((plane, place) => {
      const worth = 256 ** place;
      for (let i = 0; i < plane.length; i++) numbers[i] += plane[i] * worth;
    });
    return numbers;
  }

  /** Of a column that is needed too seldom to unpack. */
  value(key, index) {
    return this.planes[key].reduceRight((sum, plane) => sum * 256 + plane[index], 0);
  }

  /** The first index, and one past the last, of those that may touch this time. */
  between(from, to) {
    return [
      firstWhere(this.count, (i) => this.reach[i] >= from),
      firstWhere(this.count, (i) => this.begin[i] > to),
    ];
  }
}

/** `holds` must be false up to some index, and true from there on. */
export function firstWhere(count, holds) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function stepsOf(track) {
  let reached = track.begin;
  return track.steps.map((row) => {
    const [end, traced, busy, estimated, upperBound, launches, kernelsMissing, copiesMissing] = row;
    const share = busy === null || !traced ? null : Math.max(0, Math.min(1, busy / traced));
    const begin = reached;
    reached = end;
    return { begin, end, traced, share, estimated, upperBound, launches, kernelsMissing, copiesMissing };
  });
}

export async function loadData() {
  const [{ content, timeline }, buffer] = await Promise.all([
    inflated("data").then((response) => response.json()),
    inflated("launches").then((response) => response.arrayBuffer()),
  ]);
  let [offset, end] = [0, 0];
  for (const track of timeline.tracks) {
    track.steps = stepsOf(track);
    track.label = content.labels[track.process];
    for (const lane of track.lanes) {
      const plane = () => new Uint8Array(buffer, (offset += lane.count) - lane.count, lane.count);
      const planes = timeline.columns.map((key, i) => [key, Array.from({ length: lane.widths[i] }, plane)]);
      lane.launches = new Launches(lane.count, Object.fromEntries(planes));
      end = Math.max(end, lane.launches.reach.at(-1) ?? 0, lane.folds.at(-1)?.end ?? 0);
    }
    end = Math.max(end, track.end);
  }
  const names = content.names.map(([kind, short, full, colour, brief]) => ({ kind, short, full, colour, brief }));
  return { content, names, tracks: timeline.tracks, end };
}
