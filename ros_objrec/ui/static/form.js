// The lesson's form: which fields apply, and what they say.

import { $, say } from "./dom.js";
import { known } from "./library.js";

export const form = $("#lesson");
const field = form.elements;
const METRES = { m: 1, cm: 0.01, mm: 0.001, in: 0.0254 };
const LENGTHS = ["width", "thickness", "diameter"];

/** "flat", "box", "can", "around" or "scan". */
export const shapeFor = (source) => (source.scan ? "scan" : field.shape.value);

/** An empty form, or one for a further view of an object. The unit stays as it was. */
export function reset(object) {
  const unit = field.unit.value;
  form.reset();
  field.unit.value = unit;
  field.trim.checked = true;
  if (!object) return;
  field.title.value = object.name;
  field.existing.value = "add_view";
  field.shape.value = ["box", "can"].includes(object.shape) ? object.shape : "flat";
}

export function arrange(source, marks) {
  const walkable = Boolean(source.live && source.depth && source.calibrated);
  const around = $("[value=around]", form);
  around.disabled = !walkable;
  around.parentNode.title = walkable ? "" : "It needs the camera, with depth and a calibration.";
  const shape = shapeFor(source);
  const whole = shape === "around" || shape === "scan";
  const exists = Boolean(known(field.title.value));
  const addView = $("[value=add_view]", form);
  addView.checked &&= !whole;
  offer(addView, !whole);
  $("#existing").hidden = $("#existing").disabled = !exists;
  const adding = exists && addView.checked;

  $("#shapes").hidden = shape === "scan";
  offer(field.trim, source.trimmed && !marks);
  offer(field.snap, marks?.corners && !whole);
  offer(field.label, shape === "can" && !source.live);
  const unrolled = !field.label.disabled && field.label.checked;
  offer(field.diameter, shape === "can");
  offer(field.width, shape === "flat" || shape === "box" || unrolled);
  offer(field.thickness, shape === "box");
  offer(field.face, shape === "box");
  offer(field.scan_unit, shape === "scan");
  $("#sizes").hidden = whole;
  field.diameter.required = !adding;
  field.width.required = unrolled;
  const measured = source.depth && source.calibrated;
  field.width.placeholder = adding ? "as taught" : measured ? "by depth" : "";
  field.thickness.placeholder = field.diameter.placeholder = adding ? "as taught" : "";
  say($("#hint"), hint(shape, measured, unrolled));
  $("#teach").textContent = shape === "around" ? "Start" : "Teach";
}

function offer(input, wanted) {
  input.disabled = input.closest("label").hidden = !wanted;
}

function hint(shape, measured, unrolled) {
  const width = measured
    ? "Without a width, depth measures the size, and the surface of a thing that is not flat."
    : "The width is along the top edge. Without it the object is found, but has no pose.";
  return {
    flat: width,
    box: "Teach the front first, with the box's width. Add its other faces under the same name.",
    can: unrolled
      ? "The width is that of the unrolled label."
      : "For the other sides, turn it and add views under the same name.",
    around: "Start, then move the camera slowly round the object, or turn the object.",
    scan: "The scan needs its print inside the file: a GLB, or colours on the vertices.",
  }[shape];
}

/** The arguments of `learn` that the form holds. */
export function values() {
  const given = new FormData(form); // which leaves out the fields that do not apply
  const lesson = { name: given.get("title"), face: given.get("face") };
  if (given.has("existing")) lesson[given.get("existing")] = true;
  for (const length of LENGTHS) {
    if (given.get(length)) lesson[length] = given.get(length) * METRES[given.get("unit")];
  }
  if (!field.trim.disabled) lesson.margins = field.trim.checked ? "trim" : "keep";
  if (!field.snap.disabled && !field.snap.checked) lesson.margins = "keep";
  return lesson;
}
