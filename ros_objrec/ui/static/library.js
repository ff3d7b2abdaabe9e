// The taught objects. Cards are made, and their look-alikes asked for, as they scroll into view.

import { address, get, post } from "./api.js";
import { $, busy, element, say } from "./dom.js";

const BATCH = 48;
const WEAK = 0.7;
const SHAPES = { flat: "Flat", box: "Box", can: "Can", measured: "Measured", mesh: "Scan" };
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const details = $("#details");

let version = "";
let objects = new Map();
let matches = [];
let opened = null;

export const known = (name) => objects.get(name.trim().normalize("NFC"));
export const thumbnail = (name) => address("thumbnail", { name, version });

/** Loads the objects again if they have changed. */
export async function follow(newest) {
  if (!newest || newest === version) return;
  version = newest;
  try {
    const listed = await get("objects");
    if (version !== newest) return;
    listed.sort((one, other) => byName(one.name, other.name));
    objects = new Map(listed.map((each) => [each.name, each]));
    filter($("#objects").children.length);
  } catch {
    version = ""; // the status says what is wrong, and the next one tries again
  }
}

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function filter(atLeast = 0) {
  const words = plain($("#search").value).split(/\s+/);
  matches = [...objects.values()].filter(({ name }) => {
    const text = plain(name);
    return words.every((word) => text.includes(word));
  });
  const all = objects.size;
  say($("#library-count"), matches.length === all ? `${all}` : `${matches.length} of ${all}`);
  const none = all ? "No name has those words." : "Nothing is taught yet. Click a thing to begin.";
  say($("#no-objects"), matches.length ? "" : none);
  inView.disconnect();
  waiting.clear();
  $("#objects").replaceChildren(...matches.slice(0, Math.max(BATCH, atLeast)).map(card));
  watchEnd();
}

const end = new IntersectionObserver(
  (entries) => {
    const shown = $("#objects").children.length;
    if (!entries.at(-1).isIntersecting || shown >= matches.length) return;
    $("#objects").append(...matches.slice(shown, shown + BATCH).map(card));
    watchEnd();
  },
  { rootMargin: "600px" },
);

function watchEnd() {
  end.disconnect(); // observing anew reports an end that never left the view
  end.observe($("#more"));
}

function sizeText({ size, shape }) {
  if (!size) return "No size";
  const lengths = (shape === "can" ? size.slice(0, 2) : size).filter(Boolean);
  const text = lengths.map((length) => Number((100 * length).toPrecision(3))).join(" × ");
  return `${shape === "can" ? "⌀ " : ""}${text} cm`;
}

function card(info) {
  const quality = element("span", { className: info.quality < WEAK ? "quality weak" : "quality" });
  quality.style.setProperty("--share", info.quality);
  const made = element(
    "button",
    { className: "card", title: info.name, onclick: () => open(info) },
    element("img", { loading: "lazy", src: thumbnail(info.name), alt: "" }),
    element("span", { className: "badge" }, SHAPES[info.shape] ?? info.shape),
    element("strong", {}, info.name),
    element("small", {}, sizeText(info)),
    element("small", { className: "rating" }, "Quality", quality, info.quality.toFixed(2)),
    element("small", { className: "alike", hidden: true }),
  );
  inView.observe(made);
  return element("li", {}, made);
}

// Each answer costs the robot a search, so they are asked for one at a time.
const waiting = new Set();
let asking = false;
const inView = new IntersectionObserver(async (entries) => {
  for (const { target, isIntersecting } of entries) waiting[isIntersecting ? "add" : "delete"](target);
  if (asking) return;
  asking = true;
  for (const target of waiting) {
    waiting.delete(target);
    inView.unobserve(target);
    const names = await lookAlikes(target.title).catch(() => "");
    say($(".alike", target), names && `Like ${names}`);
  }
  asking = false;
});

async function lookAlikes(name) {
  const others = await get("look_alikes", { name });
  return others.map((each) => each.name + (each.score === 1 ? " (identical)" : "")).join(", ");
}

async function open(info) {
  opened = info;
  const source = { given: ", as given", depth: ", measured by depth" }[info.size_source] ?? "";
  const views = info.faces.length;
  const facts = {
    Shape: SHAPES[info.shape] ?? info.shape,
    Size: info.size ? sizeText(info) + source : "None, so it has a pose only where there is depth",
    Quality: `Found in ${Math.round(100 * info.quality)} % of hard trial views`,
    Views: info.shape === "box" ? `${views}: ${[...new Set(info.faces)].join(", ")}` : `${views}`,
    "Look-alikes": "…",
  };
  $("img", details).src = thumbnail(info.name);
  $("h2", details).textContent = info.name;
  $("dl", details).replaceChildren(
    ...Object.entries(facts).flatMap(([key, text]) => [element("dt", {}, key), element("dd", {}, text)]),
  );
  say($(".note", details), "");
  askFirst(false);
  details.showModal();
  const alike = $("dd:last-child", details);
  alike.textContent = (await lookAlikes(info.name).catch((error) => error.message)) || "None";
}

function askFirst(asked) {
  $("#confirm").hidden = !asked;
  $("#actions").hidden = asked;
  $(asked ? "#keep" : "#forget").focus();
}

export function onAddView(begin) {
  $("#add-view").onclick = () => {
    details.close();
    begin(opened);
  };
}

$("#search").oninput = () => filter();
$("#forget").onclick = () => askFirst(true);
$("#keep").onclick = () => askFirst(false);
$("#really-forget").onclick = ({ target }) =>
  busy(target, () =>
    post("forget", { name: opened.name }).then(
      () => details.close(),
      (error) => say($(".note", details), error.message),
    ),
  );
