// A walk-around under way.

import { get, post } from "./api.js";
import { $, say, sleep } from "./dom.js";
import { showMarks } from "./marker.js";
import { stage } from "./stage.js";

let abandoned = false;

/** The report, or null if the user cancelled. A refusal is thrown. */
export async function walk(order) {
  let going = true;
  abandoned = false;
  showStep({});
  const report = post("walk", order).finally(() => (going = false));
  const outcome = report.catch((error) => (abandoned ? null : Promise.reject(error)));
  outcome.catch(() => {}); // it is awaited below
  while (going) {
    await sleep(0.1);
    const step = await get("walk").catch(() => ({}));
    if (going && step.outline) showStep(step);
  }
  stage.classList.remove("lost");
  return outcome;
}

function showStep({ coverage = 0, lost = false, outline = [], message = "" }) {
  const ring = $("#coverage");
  const percent = Math.round(100 * coverage);
  ring.style.setProperty("--share", coverage);
  ring.setAttribute("aria-valuenow", percent);
  $("span", ring).textContent = `${percent} %`;
  for (const each of [ring, stage]) each.classList.toggle("lost", lost);
  say($("#walk-message"), message || "Go slowly round, and keep the object in view.");
  showMarks({ contours: outline.length ? [outline] : [] });
}

function end(keep) {
  abandoned = !keep;
  post("walk/end", { keep }).catch((error) => say($("#walk-message"), error.message));
}

$("#finish").onclick = () => end(true);
$("#abandon").onclick = () => end(false);
