// The live picture and the state of whatever recognises. Each frame is asked for once the last is up.

import { get } from "./api.js";
import { $, say, sleep } from "./dom.js";
import * as found from "./found.js";
import { follow } from "./library.js";
import { showNothing, showPicture, stage } from "./stage.js";

const INTERVAL = 1 / 20; // seconds between frames, at least
const PATIENCE = 10; // seconds, after which a connection counts as lost
const STATES = { ok: "Running", warn: "Running", error: "Fault", absent: "Not connected" };

let paused = false;
let frame = null;
let searching = false; // a paused node is left in peace
let emptySince = null;

/** Leaves the stage to a still picture, or takes it back. */
export function pause(wanted) {
  paused = wanted;
  found.draw([]);
  if (!paused) render();
}

export async function watch() {
  explain();
  for (;;) {
    const rest = sleep(paused ? 1 : INTERVAL);
    try {
      const signal = AbortSignal.timeout(1000 * PATIENCE);
      const live = await get("live", { after: frame?.number ?? "" }, { signal });
      frame = live.frame ?? (live.has_camera ? frame : null);
      searching = live.rate > 0;
      follow(live.library_version);
      showStatus(live);
    } catch (error) {
      frame = null;
      showStatus({ level: "absent", message: error.message });
      await sleep(1);
    }
    render();
    await rest;
    await new Promise(requestAnimationFrame); // which never comes in a hidden tab
  }
}

function render() {
  found.list(frame?.found ?? []);
  emptySince = searching && frame?.found.length === 0 ? (emptySince ?? performance.now()) : null;
  if (!emptySince) say($("#why"), "");
  if (paused) return;
  if (!frame) return showNothing("No picture from the camera");
  showPicture(frame);
  stage.dataset.frame = frame.number;
  found.draw(frame.found);
}

function showStatus({ title, level, message, rate }) {
  if (title) say($("#source"), title);
  const state = $("#state");
  state.dataset.level = $("#diagnosis").dataset.level = level;
  say(state, rate && frame ? `${STATES[level]} · ${Math.round(rate)} Hz` : STATES[level]);
  if (message === "Paused") say(state, message);
  say($("#diagnosis"), level === "ok" ? "" : message);
  pill($("#calibrated"), frame?.calibrated, "Calibrated", "Uncalibrated");
  pill($("#depth"), frame?.depth, "Depth", "No depth");
  $("#freeze").disabled = !frame;
}

function pill(target, has, yes, no) {
  say(target, frame ? (has ? yes : no) : "");
  target.dataset.level = has ? "ok" : "";
}

/** An explanation costs a search, so it waits until nothing has been found for a while. */
async function explain() {
  for (;;) {
    await sleep(0.5);
    if (paused || document.hidden || !emptySince || performance.now() - emptySince < 500) continue;
    const { why } = await get("why").catch(() => ({ why: "" }));
    if (emptySince) say($("#why"), `Nothing is found. ${why.startsWith("Found") ? "" : why}`);
    await sleep(2);
  }
}
