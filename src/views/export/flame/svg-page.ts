// The fixed parts of a flame graph. No text from a recording goes into them: the script reads it from the elements.

export const ROW = 17;
export const HEADER = 34;
export const FOOTER = 28;
/** Of the whole width. A narrower frame is hidden until a zoom widens it. */
export const MIN_SHARE = 0.0002;

export const STYLE = `
text { font: 12px Verdana, "DejaVu Sans", sans-serif; fill: #111; }
#frames svg, .button { cursor: pointer; }
#frames rect { stroke: #fff; stroke-width: 0.5; }
#frames svg:hover rect { stroke: #000; }
#frames .match rect { fill: #d86ef0; }
.button { fill: #14509c; }
`;

export const SCRIPT = `
const byId = (id) => document.getElementById(id);
const frames = Array.from(byId("frames").children, (element) => {
  const [offset, total, depth] = element.dataset.box.split(" ").map(Number);
  const title = element.firstChild.textContent;
  return { element, offset, total, depth, name: title.slice(0, title.lastIndexOf(" (")) };
});
const frameOf = new Map(frames.map((frame) => [frame.element, frame]));
const frameAt = (event) => frameOf.get(event.target.closest("svg"));
const [all] = frames;
let pattern = "";

function zoom(focus) {
  let deepest = 0;
  for (const { element, offset, total, depth } of frames) {
    const from = Math.max(0, (offset - focus.offset) / focus.total);
    const width = Math.min(1, (offset + total - focus.offset) / focus.total) - from;
    const isShown = width >= ${MIN_SHARE};
    element.setAttribute("display", isShown ? "inline" : "none");
    if (!isShown) continue;
    element.setAttribute("x", 100 * from + "%");
    element.setAttribute("width", 100 * width + "%");
    element.setAttribute("opacity", depth < focus.depth ? 0.5 : 1);
    deepest = Math.max(deepest, depth);
  }
  const base = ${HEADER} + ${ROW} * (deepest + 1);
  byId("plot").setAttribute("transform", "translate(0 " + base + ")");
  document.documentElement.setAttribute("height", base + ${FOOTER});
  byId("reset").setAttribute("display", focus === all ? "none" : "inline");
}

function search(text) {
  if (text === null) return;
  pattern = text;
  let expression;
  try {
    expression = new RegExp(text);
  } catch {
    // Such as "operator(", which is still found as plain text.
  }
  let matched = 0;
  let coveredTo = 0;
  for (const frame of frames) {
    const isMatch = text !== "" && frame !== all && (frame.name.includes(text) || expression?.test(frame.name) === true);
    frame.element.classList.toggle("match", isMatch);
    if (!isMatch || frame.offset < coveredTo) continue;
    matched += frame.total;
    coveredTo = frame.offset + frame.total;
  }
  byId("matched").textContent = text === "" ? "" : "Matched: " + ((100 * matched) / (all.total || 1)).toFixed(2) + "%";
}

const ask = () => search(prompt("Search for a name or a regular expression", pattern));
byId("frames").addEventListener("click", (event) => zoom(frameAt(event)));
byId("frames").addEventListener("mouseover", (event) => {
  byId("details").textContent = frameAt(event).element.firstChild.textContent;
});
byId("reset").addEventListener("click", () => zoom(all));
byId("search").addEventListener("click", ask);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    zoom(all);
    search("");
  } else if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    ask();
  }
});
`;
