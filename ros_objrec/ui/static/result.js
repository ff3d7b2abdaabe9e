// What came of the last lesson.

import { $, say } from "./dom.js";

const card = $("#result");

export function showResult(report) {
  $("img", card).src = report.picture;
  $("strong", card).textContent = report.name;
  $("p", card).textContent = report.message;
  card.hidden = false;
  say($("#trouble"), "");
}

export function showTrouble(error) {
  card.hidden = true;
  say($("#trouble"), error.message);
}

export function clearResult() {
  showTrouble({ message: "" });
}

$(".close", card).onclick = clearResult;
