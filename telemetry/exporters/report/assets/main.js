import { loadData } from "./data.js";
import { byId, fill } from "./dom.js";
import { showMemory } from "./memory.js";
import { showOverview } from "./overview.js";
import { Stage } from "./stage.js";
import { Table } from "./table.js";
import { Tracks } from "./tracks.js";
import { View } from "./view.js";

async function main() {
  const data = await loadData();
  const stage = new Stage(new View(data.end));
  const tracks = new Tracks(data, stage);
  showOverview(data.content, tracks);
  showMemory(data.tracks, stage);
  for (const [section, tables] of Object.entries(data.content.tables)) {
    fill(section, ...tables.map((table) => new Table(table, data.names, tracks).element));
  }
}

byId("status").textContent = "Unpacking…";
try {
  await main();
  byId("status").remove();
} catch (error) {
  byId("status").textContent = `This page could not be shown (${error}). Make it again with gputap report.`;
  throw error;
}
