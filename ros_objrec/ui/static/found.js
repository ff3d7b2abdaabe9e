// What is in view: drawn on the picture, and listed beside it.

import { post } from "./api.js";
import { $, busy, element, say, shape } from "./dom.js";
import { thumbnail } from "./library.js";
import { showResult, showTrouble } from "./result.js";
import { path, place } from "./stage.js";

const LINGER = 700; // milliseconds that a row outlasts its object, so that a click can land
const rows = new Map();

function range({ position }) {
  const metres = Math.hypot(...position);
  return `${metres.toFixed(metres < 10 ? 2 : 1)} m`;
}

export function draw(found) {
  $("#drawn").replaceChildren(...found.flatMap(figure));
  $("#labels").replaceChildren(...found.filter((each) => each.outline.length).map(label));
}

function figure({ near, outline, differences, axes }) {
  const polygons = (list) => path(...list.filter((points) => points.length));
  return [
    shape("path", { class: "halo", d: polygons([outline]) }),
    shape("path", { class: near ? "outline near" : "outline", d: polygons([outline]) }),
    ...differences.map((each) => shape("path", { class: "difference", d: polygons([each]) })),
    ...axes.flatMap((points, axis) =>
      ["halo", `axis ${"xyz"[axis]}`].map((kind) => shape("polyline", { class: kind, points })),
    ),
  ];
}

function label({ name, near, pose, outline }) {
  const made = element(
    "span",
    { className: near ? "label near" : "label" },
    element("bdi", {}, near ? `like ${name}` : name),
    pose ? element("small", {}, range(pose)) : "",
  );
  const [xs, ys] = [0, 1].map((axis) => outline.map((point) => point[axis]));
  place(made, [(Math.min(...xs) + Math.max(...xs)) / 2, Math.min(...ys)]);
  return made;
}

/** Rows are kept from frame to frame, and so are their places. */
export function list(found) {
  const now = performance.now();
  const copies = new Map();
  for (const each of found) {
    const track = JSON.stringify([each.name, each.track_id, each.near]);
    copies.set(track, (copies.get(track) ?? 0) + 1); // without tracking, all have track 0
    const key = track + copies.get(track);
    if (!rows.has(key)) rows.set(key, { row: $("#found").appendChild(newRow(each)) });
    rows.get(key).seen = now;
    fill(rows.get(key).row, each);
  }
  for (const [key, { row, seen }] of rows) {
    row.classList.toggle("gone", seen !== now);
    if (now - seen > LINGER) {
      row.remove();
      rows.delete(key);
    }
  }
  say($("#found-count"), String(found.filter((each) => !each.near).length));
}

function newRow({ name, track_id: track, near }) {
  const row = element(
    "li",
    { className: near ? "near" : "" },
    element("img", { src: thumbnail(name), alt: "" }),
    element("div", {}, element("strong", {}, name), element("small"), element("p")),
    element("span", { className: "distance" }),
  );
  if (near) {
    const accept = element("button", { className: "small" }, "Accept this print");
    accept.onclick = () =>
      busy(accept, () => post("accept", { name, track }).then(showResult, showTrouble));
    $("div", row).append(accept);
  }
  return row;
}

function fill(row, each) {
  const signed = (value) => `${value <= -0.0005 ? "−" : "+"}${Math.abs(value).toFixed(3)}`;
  const where = each.pose?.position.map((value, axis) => `${"xyz"[axis]} ${signed(value)}`);
  say($("small", row), where?.join("  ") ?? "no pose");
  say($(".distance", row), each.pose ? range(each.pose) : "");
  const others = each.alternatives.map(({ name }) => name).join(" or ");
  const remarks = [
    each.differences.length && "Near match: its print differs where marked.",
    each.size_conflict && `Near match: depth makes it ${each.size_conflict.toFixed(3)} m wide.`,
    others && `Could also be ${others}.`,
    each.pose?.ambiguous && "Its orientation is ambiguous.",
  ];
  say($("p", row), remarks.filter(Boolean).join(" "));
  // Another size is another product, which no further view can change.
  if (each.near) $("button", row).hidden = Boolean(each.size_conflict);
}
