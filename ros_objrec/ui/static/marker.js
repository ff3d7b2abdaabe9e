// Marking an object on the stage: a click, a dragged rectangle, or corners that are moved.

import { $, element, shape } from "./dom.js";
import { inside, path, pixelAt, pixelsPerPoint, place, stage, surroundings } from "./stage.js";

const SLOP = 8; // screen points that a click may slide
const CORNERS = ["Top left", "Top right", "Bottom right", "Bottom left"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let report = () => {};
let corners = null;

/** `listener` gets {at: [x, y]}, or {corners: [[x, y], ...]} with two or four of them. */
export function onMark(listener) {
  report = listener;
}

/** Any of: the outlines of what is taken, corners to drag, and a point. */
export function showMarks({ contours = [], handles = null, at = null } = {}) {
  corners = handles && handles.map((corner) => [...corner]);
  $("#marks").replaceChildren(
    ...(contours.length
      ? [
          shape("path", { class: "shade", d: surroundings(contours) }),
          shape("path", { class: "taken", d: path(...contours) }),
        ]
      : []),
    frame,
    topEdge,
  );
  cross.hidden = !at;
  if (at) place(cross, at);
  drawCorners();
}

const frame = shape("path", { class: "frame" });
const topEdge = shape("path", { class: "top-edge" });
const cross = element("span", { id: "cross", hidden: true });
const topLabel = element("span", { className: "label", hidden: true }, "top");
const handles = CORNERS.map(newHandle);
$("#handles").append(cross, topLabel, ...handles);

function drawCorners() {
  frame.setAttribute("d", corners ? path(corners) : "");
  topEdge.setAttribute("d", corners ? path(corners.slice(0, 2)) : "");
  for (const each of [topLabel, ...handles]) each.hidden = !corners;
  if (!corners) return;
  handles.forEach((handle, index) => place(handle, corners[index]));
  place(topLabel, [0, 1].map((axis) => (corners[0][axis] + corners[1][axis]) / 2));
}

function newHandle(name, index) {
  const handle = element("button", { className: "handle", hidden: true });
  handle.setAttribute("aria-label", `${name} corner`);
  const move = (from, by) => {
    corners[index] = inside(from.map((value, axis) => value + by[axis]));
    drawCorners();
  };
  handle.onpointerdown = (press) => {
    press.stopPropagation();
    const from = corners[index];
    // By the finger's way and not to its place, so that it need not hide the corner.
    track(handle, press, (start, now) => move(from, [now[0] - start[0], now[1] - start[1]]), () => {
      if (corners[index] !== from) report({ corners });
    });
  };
  handle.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    move(corners[index], ARROWS[event.key].map((step) => step * pixelsPerPoint()));
  };
  handle.onkeyup = ({ key }) => ARROWS[key] && report({ corners });
  return handle;
}

function track(target, press, moved, released) {
  const start = pixelAt(press);
  target.setPointerCapture(press.pointerId);
  target.onpointermove = (event) => moved(start, pixelAt(event));
  target.onpointerup = (event) => released(start, pixelAt(event));
  target.onlostpointercapture = () => (target.onpointermove = target.onpointerup = null);
}

stage.onpointerdown = (press) => {
  if (press.button) return;
  const still = stage.classList.contains("still");
  const slid = (from, to) => Math.hypot(to[0] - from[0], to[1] - from[1]) > SLOP * pixelsPerPoint();
  track(
    stage,
    press,
    (from, to) => {
      if (!still || !slid(from, to)) return;
      showMarks();
      frame.setAttribute("d", path([from, [to[0], from[1]], to, [from[0], to[1]]]));
    },
    (from, to) => {
      if (!slid(from, to)) report({ at: from });
      else if (still) report({ corners: [from, to] });
    },
  );
};
