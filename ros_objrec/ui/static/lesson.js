// A lesson, from the frozen frame or the dropped file to the report.

import { post, upload } from "./api.js";
import { $, busy, say } from "./dom.js";
import { arrange, form, reset, shapeFor, values } from "./form.js";
import { pause } from "./live.js";
import { showMarks } from "./marker.js";
import { clearResult, showResult, showTrouble } from "./result.js";
import { showPicture } from "./stage.js";
import { walk } from "./walk.js";

const SCAN = /\.(glb|obj|ply)$/i;

let source = null; // a still as the server describes it, or {scan: File}
let marks = null; // {at} or {corners}, as they will be taught
let taken = null; // the server's preview of those marks
let working = false;

export async function freeze({ at, object } = {}) {
  await begin(async () => ({ ...(await post("freeze")), live: true }), object);
  if (at && source) mark({ at });
}

export async function takeFile(file) {
  await begin(async () => (SCAN.test(file.name) ? { scan: file } : upload("picture", file)));
  form.elements.title.value = file.name.replace(/\.[^.]*$/, "");
  if (source) show();
}

async function begin(fetchSource, object) {
  if (working) return;
  leave();
  clearResult();
  working = true;
  try {
    source = await fetchSource();
    reset(object);
    show();
    if (object || !source.live) scrollTo({ top: 0 }); // it may have begun down in the library
  } catch (error) {
    showTrouble(error);
  }
  working = false;
}

export function leave() {
  source = marks = taken = null;
  say($("#refusal"), "");
  showPanel("#watching");
  showMarks();
  pause(false);
}

export function cancel() {
  if (!working) leave();
}

function showPanel(shown) {
  for (const panel of ["#watching", "#lesson", "#walk"]) $(panel).hidden = panel !== shown;
}

export async function mark(given) {
  if (working) return;
  if (!source) return freeze(given);
  if (source.scan) return;
  say($("#refusal"), "");
  marks = given;
  if (shapeFor(source) === "around") {
    taken = null;
    return show();
  }
  if (given.at) showMarks(given);
  arrange(source, marks);
  const request = { ...flat(given), margins: values().margins };
  const reply = await post(`stills/${source.id}/mark`, request).catch((error) => error);
  if (marks !== given) return; // a later click has overtaken this one
  taken = reply instanceof Error ? null : reply;
  if (!taken) say($("#refusal"), reply.message);
  show();
}

const flat = (given) => ({ at: given?.at, corners: given?.corners?.flat() });

function show() {
  const shape = shapeFor(source);
  const still = shape !== "around" && shape !== "scan";
  showPanel("#lesson");
  arrange(source, marks);
  pause(still);
  if (still) showPicture(source, source.live ? "Frozen" : "Your picture");

  const trimmed = values().margins === "trim";
  const hasFace = shape === "flat" || shape === "box";
  const own = marks?.corners?.length === 4 ? marks.corners : null;
  const handles = hasFace || own ? (taken?.is_face || !own ? taken?.corners : own) : null;
  if (!still) showMarks({ at: marks?.at });
  else showMarks({ contours: taken?.contours ?? (trimmed ? [source.trimmed] : []), handles });

  const preview = $("#taken img");
  preview.hidden = !(still && taken);
  if (taken) preview.src = taken.picture;
  $("#turn").hidden = !(still && handles && (taken?.is_face || own));
  $("#unmark").hidden = !(still && marks);
  say($("#lesson-title"), source.scan ? `Teach ${source.scan.name}` : "Teach an object");
  say($("#advice"), advice(shape, handles));
  $("#taken").hidden = shape === "scan";
}

function advice(shape, handles) {
  if (shape === "around") {
    return marks?.at ? "Keep the object under the cross as you start." : "Click the object.";
  }
  if (taken && handles) return "This is what was taken. Drag a corner, or click again, if it is off.";
  if (taken) return "This is what was taken. Click again, or drag a rectangle, if it is off.";
  const how = "the object, or drag a rectangle round it.";
  return source.live ? `Click ${how}` : `The whole picture is taken. For a part, click ${how}`;
}

async function teach() {
  const lesson = values();
  const { name, replace = false } = lesson;
  const shape = shapeFor(source);
  if (shape === "scan") {
    return upload("scan", source.scan, { name, replace, unit: form.elements.scan_unit.value });
  }
  if (shape !== "around") {
    if (source.live && !marks && !lesson.add_view) throw new Error("Click the object first.");
    return post(`stills/${source.id}/learn`, { ...lesson, ...flat(marks) });
  }
  if (!marks?.at) throw new Error("Click the object first.");
  showPanel("#walk");
  return walk({ name, replace, at: marks.at });
}

form.onsubmit = async (event) => {
  event.preventDefault();
  say($("#refusal"), "");
  working = true;
  try {
    const report = await busy($("#teach"), teach);
    leave();
    if (report) showResult(report);
  } catch (error) {
    show();
    say($("#refusal"), error.message);
  }
  working = false;
};

form.oninput = ({ target }) => {
  if (working) return;
  show();
  if (marks && (target.name === "snap" || (target.name === "shape" && !taken))) mark({ ...marks });
};

$("#cancel").onclick = cancel;
$("#unmark").onclick = () => {
  marks = taken = null;
  show();
};
$("#turn").onclick = () => {
  const [first, ...rest] = taken?.is_face ? taken.corners : marks.corners;
  mark({ corners: [...rest, first] });
};
