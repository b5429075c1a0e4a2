// No text from a recording goes into the script. It reads that as data, and shows it only as `textContent`.

export const SCRIPT = `
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const plot = byId("plot");
const ROW = 18;
const MARGIN = { left: 64, right: 10, top: 10, bottom: 22 };
const KINDS = ["function", "line", "wait"];
const HINT = "Point at a part, or focus the chart and use the arrow keys.";
let chosen;

function lengthText(amount) {
  if (data.unit === "instructions") return Math.round(amount) + " insn";
  const [symbol, size] = [["s", 1e9], ["ms", 1e6], ["us", 1e3]].find(([, least]) => amount >= least) ?? ["ns", 1];
  return Number((amount / size).toPrecision(3)) + " " + symbol;
}

function pointOf({ x, y }) {
  const width = plot.clientWidth - MARGIN.left - MARGIN.right;
  const height = plot.clientHeight - MARGIN.top - MARGIN.bottom;
  return [MARGIN.left + x * width, MARGIN.top + (1 - y) * height];
}

function drawPlot() {
  plot.width = plot.clientWidth * devicePixelRatio;
  plot.height = plot.clientHeight * devicePixelRatio;
  const pen = plot.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  drawAxes(pen);
  const most = data.cells.reduce((a, b) => Math.max(a, b), 1);
  data.cells.forEach((count, cell) => {
    if (count === 0) return;
    const [column, row] = [cell % data.columns, Math.floor(cell / data.columns)];
    const [left, bottom] = pointOf({ x: column / data.columns, y: row / data.rows });
    const [right, top] = pointOf({ x: (column + 1) / data.columns, y: (row + 1) / data.rows });
    pen.fillStyle = "rgba(60, 70, 90, " + (0.3 + (0.7 * Math.log(count)) / Math.log(most + 1)) + ")";
    pen.fillRect(left, top, right - left, bottom - top);
  });
  const style = getComputedStyle(plot);
  for (const dot of [...data.dots].sort((a, b) => b.cause - a.cause)) {
    pen.fillStyle = style.getPropertyValue("--cause" + dot.cause);
    pen.fill(circleAt(dot, 4));
  }
  pen.lineWidth = 2;
  if (chosen) pen.stroke(circleAt(chosen, 7));
}

function circleAt(dot, radius) {
  const circle = new Path2D();
  circle.arc(...pointOf(dot), radius, 0, 2 * Math.PI);
  return circle;
}

function drawAxes(pen) {
  pen.font = "12px system-ui, sans-serif";
  pen.textAlign = "right";
  for (let power = data.low; power <= data.high; power++) {
    const [left, y] = pointOf({ x: 0, y: (power - data.low) / (data.high - data.low) });
    pen.fillStyle = "#e4e4e4";
    pen.fillRect(left, y, plot.clientWidth - left - MARGIN.right, 1);
    pen.fillStyle = "#555";
    pen.fillText(lengthText(10 ** power), left - 10, y + 4);
  }
  ["left", "center", "right"].forEach((alignment, half) => {
    pen.textAlign = alignment;
    pen.fillText("+" + lengthText((half * data.span) / 2), pointOf({ x: half / 2, y: 0 })[0], plot.clientHeight - 4);
  });
}

function colourOf(name) {
  const hash = [...name].reduce((sum, character) => (31 * sum + character.codePointAt(0)) % 9973, 0);
  return "hsl(" + (15 + (hash % 40)) + ", 85%, " + (70 + (hash % 13)) + "%)";
}

function drawChart(section, ordinal, heading) {
  const [title, detail, chart] = section.children;
  const slices = (data.charts[ordinal] ?? []).map(([kind, depth, start, end, name, line]) => {
    return { kind: KINDS[kind], depth, start, end, name: data.labels[name], line: data.labels[line] };
  });
  const total = Math.max(0, ...slices.map(({ end }) => end));
  let current;
  const point = (slice) => {
    if (!slice) return;
    current?.element.classList.remove("current");
    current = slice;
    slice.element.classList.add("current");
    detail.textContent = slice.element.textContent + ": " + lengthText(slice.end - slice.start);
  };
  for (const slice of slices) {
    const textContent = slice.name + (slice.line && ", from " + slice.line);
    slice.element = Object.assign(document.createElement("div"), { className: slice.kind, textContent });
    Object.assign(slice.element.style, {
      left: (100 * slice.start) / total + "%",
      width: (100 * (slice.end - slice.start)) / total + "%",
      top: slice.depth * ROW + "px",
      background: slice.kind === "function" ? colourOf(slice.name) : "",
    });
    slice.element.onpointerenter = () => point(slice);
  }
  chart.replaceChildren(...slices.map(({ element }) => element));
  chart.style.height = (1 + Math.max(-1, ...slices.map(({ depth }) => depth))) * ROW + "px";
  chart.onkeydown = (event) => {
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    point(current ? neighbourOf(current, slices, event.key) : slices[0]);
  };
  title.textContent = heading;
  detail.textContent = slices.length > 0 ? HINT : "This page has no chart of it. With the same input and selection, run: " + data.command + " " + ordinal;
  section.hidden = false;
}

/** Down goes to the longest slice beneath. */
function neighbourOf({ depth, start, end }, slices, key) {
  const row = (offset) => slices.filter((slice) => slice.depth === depth + offset);
  if (key === "ArrowLeft") return row(0).findLast((slice) => slice.start < start);
  if (key === "ArrowRight") return row(0).find((slice) => slice.start > start);
  if (key === "ArrowUp") return row(-1).findLast((slice) => slice.start <= start);
  const inside = row(1).filter((slice) => slice.start >= start && slice.end <= end);
  return inside.sort((a, b) => b.end - b.start - (a.end - a.start))[0];
}

function choose(ordinal) {
  chosen = data.dots.find((dot) => dot.ordinal === ordinal);
  const facts = chosen && [
    lengthText(chosen.duration),
    chosen.instructions + " instructions",
    "thread " + chosen.tid,
    ...(chosen.ptwrites.length > 0 ? ["ptwrite " + chosen.ptwrites.join(" ")] : []),
  ];
  drawChart(byId("slow"), ordinal, "Call #" + ordinal + "\\n" + (facts?.join(", ") ?? ""));
  for (const button of buttons) button.setAttribute("aria-pressed", Number(button.dataset.call) === ordinal);
  drawPlot();
}

const buttons = document.querySelectorAll("button[data-call]");
for (const button of buttons) button.onclick = () => choose(Number(button.dataset.call));

plot.onclick = ({ offsetX, offsetY }) => {
  const distanceOf = (dot) => Math.hypot(pointOf(dot)[0] - offsetX, pointOf(dot)[1] - offsetY);
  const nearest = data.dots.reduce((best, dot) => (distanceOf(dot) < distanceOf(best) ? dot : best), data.dots[0]);
  if (nearest) choose(nearest.ordinal);
};

plot.onkeydown = (event) => {
  const at = data.dots.indexOf(chosen);
  const next = data.dots[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: data.dots.length - 1 }[event.key]];
  if (!next) return;
  event.preventDefault();
  choose(next.ordinal);
};

addEventListener("resize", drawPlot);
if (data.typical !== undefined) {
  const length = lengthText(data.charts[data.typical][0]?.[3] ?? 0);
  drawChart(byId("typical"), data.typical, "A typical call, #" + data.typical + "\\n" + length + ", at a scale of its own");
}
if (buttons.length > 0) buttons[0].click();
else drawPlot();
`;
