// Starts the result view in the file that `halsted report` writes.
import { fill } from "./dom.js";
import { resultView } from "./result-view.js";

const { recording, detail, videos } = JSON.parse(document.querySelector("[type='application/json']").textContent);
const addresses = {};
for (const [camera, encoded] of Object.entries(videos)) {
  const text = atob(encoded), content = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) content[i] = text.charCodeAt(i);
  addresses[camera] = URL.createObjectURL(new Blob([content], { type: "video/mp4" }));
}
detail.cameras = Object.keys(videos);
document.title = `${recording.entry.recording} · Halsted`;
fill(document.querySelector("main"), resultView(recording, Promise.resolve(detail), { videoAddress: (camera) => addresses[camera] }));
