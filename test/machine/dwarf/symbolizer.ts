import { debugInfoOf } from "../../../src/machine/dwarf/open.js";
import { ImageStore } from "../../../src/machine/images/image-store.js";
import { run } from "../../support/tools.js";

/** A file's debug information, and the problems that it has reported so far. */
export function openProgram(path: string, options = {}) {
  const store = new ImageStore(options);
  const problems = [];
  store.onProblem = (problem) => problems.push(problem);
  const image = store.open({ path });
  return { image, info: debugInfoOf(image), problems, close: () => store.close() };
}

/** Every `step`th offset of a program's code. */
export function codeOffsets({ binary }, step = 1): number[] {
  return binary.elf.sections
    .filter(({ isExecutable }) => isExecutable)
    .flatMap(({ offset, size }) => Array.from({ length: Math.ceil(size / step) }, (_, index) => offset + index * step));
}

const frameText = (name, file, line, column, discriminator, declared) =>
  `${name} ${file}:${line}:${column} (${discriminator}) ${declared}`;

/** The real function's name is left out, since llvm-symbolizer takes it from the symbols. */
export const framesAsText = (frames) =>
  frames.map(({ function: owner, file, line, column, discriminator }, index) => {
    const name = index === frames.length - 1 ? "" : owner.linkageName;
    return frameText(name, file, line, column, discriminator, owner?.line ?? 0);
  });

/** What llvm-symbolizer says of some offsets, in the form of `framesAsText`. */
export function symbolize({ binary }, offsets: number[], path = binary.foundAt): string[][] {
  const addresses = offsets.map((offset) => `0x${binary.addressOf(offset).toString(16)}\n`).join("");
  const args = [`--obj=${path}`, "--output-style=JSON", "--no-demangle"];
  const answers = run("llvm-symbolizer-16", args, Buffer.from(addresses)).toString().trim().split("\n");
  return answers.map((answer) => {
    const frames = JSON.parse(answer).Symbol;
    return frames.map(({ FunctionName, FileName, Line, Column, Discriminator, StartLine }, index) =>
      frameText(index === frames.length - 1 ? "" : FunctionName, FileName, Line, Column, Discriminator, StartLine),
    );
  });
}

/** For code without debug information, llvm-symbolizer gives one frame with a file from the symbols, or with none. */
export const isBlank = (frames: string[]) => frames.length <= 1 && frames.every((it) => it.endsWith(":0:0 (0) 0"));
