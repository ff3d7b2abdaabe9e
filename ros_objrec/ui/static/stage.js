// The picture, and the way between its pixels and the screen. Pixel centres are whole numbers.

import { $, say } from "./dom.js";

export const stage = $("#stage");
let size = [640, 480];

/** `badge` marks a picture that is not live. */
export function showPicture(shot, badge = "") {
  size = shot.size;
  $("#picture").src = shot.picture;
  $("#overlay").setAttribute("viewBox", `-0.5 -0.5 ${size[0]} ${size[1]}`);
  stage.style.setProperty("--aspect", size[0] / size[1]);
  stage.classList.toggle("still", Boolean(badge));
  stage.hidden = false;
  say($("#frozen"), badge);
  say($("#no-picture"), "");
}

export function showNothing(text) {
  stage.hidden = true;
  say($("#no-picture"), text);
}

export const inside = (point) =>
  point.map((value, axis) => Math.min(Math.max(value, -0.5), size[axis] - 0.5));

export function pixelAt(event) {
  const box = stage.getBoundingClientRect();
  return inside([
    ((event.clientX - box.left) / box.width) * size[0] - 0.5,
    ((event.clientY - box.top) / box.height) * size[1] - 0.5,
  ]);
}

/** How many of the picture's pixels one of the screen's covers. */
export const pixelsPerPoint = () => size[0] / stage.clientWidth;

export function place(target, point) {
  const [x, y] = inside(point);
  target.style.setProperty("--x", (x + 0.5) / size[0]);
  target.style.setProperty("--y", (y + 0.5) / size[1]);
}

export const path = (...polygons) => polygons.map((points) => `M${points.join("L")}Z`).join("");

/** A path around everything but these polygons. */
export function surroundings(polygons) {
  const [right, bottom] = size;
  return path([[-1, -1], [right, -1], [right, bottom], [-1, bottom]], ...polygons);
}
