/** One for each cause that there can be. */
// biome-ignore format: a table
const COLOURS = [
  "#d62728", "#1f77b4", "#2ca02c", "#ff7f0e", "#9467bd", "#17becf",
  "#e377c2", "#8c564b", "#bcbd22", "#393b79", "#00695c", "#7f7f7f",
];

export const STYLE = `
:root { ${COLOURS.map((colour, index) => `--cause${index}: ${colour};`).join(" ")} }
body { margin: 0; font: 14px/1.4 system-ui, sans-serif; color: #1a1a1a; background: #fff; overflow-wrap: anywhere; }
main { max-width: 1200px; margin: auto; padding: 8px 16px; }
h1 { font-size: 20px; margin: 8px 0 0; }
h2 { font-size: 14px; margin: 12px 0 0; min-height: 2.8em; font-weight: normal; white-space: pre-line; }
h2::first-line { font-weight: bold; }
.hint, .detail { color: #555; margin: 4px 0; }
.detail { height: 2.8em; overflow: auto; font-size: 12px; margin: 0; }
#plot { display: block; width: 100%; height: 220px; cursor: pointer; }
:focus-visible { outline: 2px solid #14509c; outline-offset: 1px; }
table { width: 100%; border-collapse: collapse; margin-top: 8px; }
th, td { text-align: left; vertical-align: top; padding: 3px 12px 3px 0; }
tr { border-bottom: 1px solid #ddd; }
.count, .extra, th { white-space: nowrap; }
.dot { display: inline-block; width: 10px; height: 10px; border-radius: 5px; margin-right: 8px; }
summary, button { cursor: pointer; }
ol { margin: 4px 0; padding-left: 24px; font-size: 12px; }
button { font: inherit; color: #14509c; background: none; border: 0; padding: 0 3px; border-radius: 3px; }
button[aria-pressed="true"] { color: #fff; background: #14509c; }
#charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)); gap: 0 24px; }
.chart { position: relative; font-size: 12px; line-height: 17px; }
.chart div { position: absolute; height: 17px; overflow: hidden; white-space: nowrap; text-indent: 3px; }
.chart div { box-shadow: inset -0.5px 0 #fff; cursor: default; }
.chart .line { background: #e8e8e8; }
.chart .wait { background: #c5d5ea; font-style: italic; }
.chart .current { box-shadow: inset 0 0 0 1.5px #000; min-width: 3px; z-index: 1; }
@media (max-width: 640px) {
  thead { display: none; }
  tr { display: flex; flex-wrap: wrap; }
  .cause { flex-basis: 100%; order: -1; }
}
`;
