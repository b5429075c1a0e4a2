// The rules of dependency-cruiser: a layer imports only from those before it, and no imports form a circle. Imports of
// types count too.

const LAYERS = [
  "decoder/",
  "synth/",
  "src/base/",
  "src/perf-data/",
  "src/ftrace/",
  "src/machine/",
  "src/scan/",
  "src/raw/",
  "src/output/",
  "src/views/",
  "src/session/",
  "src/library/",
  "src/index.ts",
  "src/cli/",
  "src/testing/",
];

/** AssemblyScript is compiled apart, and reads the enums of all these. */
const DECODER_LAYERS = ["memory", "wasm", "code", "packets", "flow"].map((name) => `decoder/${name}/`);

const anyOf = (paths) => `^(${paths.join("|")})`;

const inOrder = (layers, pathNot) =>
  layers.slice(0, -1).map((layer, index) => ({
    name: `${layer} imports a later layer`,
    from: { path: `^${layer}`, pathNot },
    to: { path: anyOf(layers.slice(index + 1)) },
  }));

const rules = [
  ...inOrder(LAYERS, []),
  ...inOrder(DECODER_LAYERS, ["\\.as\\.ts$"]),
  { name: "a circle of imports", from: {}, to: { circular: true } },
  { name: "a file outside all layers", from: {}, to: { path: "^(src|test|samples)/", pathNot: anyOf(LAYERS) } },
  {
    name: "the model shares no code with what it tests",
    from: { path: "^src/testing/" },
    to: { path: "^(decoder|synth|src)/", pathNot: "^src/(testing/|base/errors)" },
  },
  { name: "decoder and synth do no I/O", from: { path: "^(decoder|synth)/" }, to: { dependencyTypes: ["core"] } },
  { name: "an import that cannot be followed", from: {}, to: { path: "^\\.", couldNotResolve: true } },
];

export default {
  forbidden: rules.map((rule) => ({ severity: "error", ...rule })),
  options: { tsPreCompilationDeps: true, doNotFollow: { path: "node_modules" } },
};
