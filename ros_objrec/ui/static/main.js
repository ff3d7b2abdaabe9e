// Joins the page's parts, and takes in files.

import { $, busy } from "./dom.js";
import { cancel, freeze, mark, takeFile } from "./lesson.js";
import { onAddView } from "./library.js";
import { watch } from "./live.js";
import { onMark } from "./marker.js";

const take = (file) => file && busy($("#choose"), () => takeFile(file));
const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

onMark(mark);
onAddView((object) => freeze({ object }));
$("#freeze").onclick = () => freeze();
$("#choose").onclick = () => $("#file").click();
$("#file").onchange = ({ target }) => {
  take(target.files[0]);
  target.value = ""; // or the same file could not be chosen again
};

document.ondragover = (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  $("#drop").hidden = false;
};
$("#drop").ondragleave = () => ($("#drop").hidden = true);
document.ondrop = (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  $("#drop").hidden = true;
  take(event.dataTransfer.files[0]);
};
document.onkeydown = ({ key }) => {
  if (key === "Escape" && !$("#details").open) cancel();
};

watch();
