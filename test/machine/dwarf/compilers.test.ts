import { expect, test } from "vitest";
import { lacks, run } from "../../support/tools.js";
import { codeOffsets, programs } from "./programs.js";

const tools = programs();

/** The real function's name is left out, since llvm-symbolizer takes it from the symbols. */
function chainText(frames: [name: string, file: string, ...numbers: number[]][]) {
  // Without a line, llvm-symbolizer takes the file from the symbols too.
  return frames
    .map(
      ([name, file, ...numbers], index) => `${index < frames.length - 1 ? name : ""} ${numbers[0] && file} ${numbers}`,
    )
    .join("\n");
}

function expectLikeSymbolizer(name: string, reference = name, step = 1) {
  const { image, info, problems } = tools.open(name);
  const offsets = codeOffsets(image, step);
  const addresses = offsets.map((offset) => `0x${image.binary.addressOf(offset).toString(16)}\n`).join("");
  const args = [`--obj=${tools.path(reference)}`, "--output-style=JSON", "--no-demangle"];
  const answers = run("llvm-symbolizer-16", args, Buffer.from(addresses)).toString().trim().split("\n");
  const wanted = answers.map((answer) =>
    chainText(
      JSON.parse(answer).Symbol.map((it) => [
        it.FunctionName,
        it.FileName,
        it.Line,
        it.Column,
        it.Discriminator,
        it.StartLine,
      ]),
    ),
  );
  const got = offsets.map((offset) => {
    const frames = info
      .placeAt(offset)
      .frames.map((it) => [
        it.function?.linkageName,
        it.file,
        it.line,
        it.column,
        it.discriminator,
        it.function?.line ?? 0,
      ]);
    return chainText(frames.length > 0 ? frames : [["", "", 0, 0, 0, 0]]);
  });
  expect(wanted.some((chain) => chain.split("\n").length >= 3)).toBe(true);
  expect(got).toEqual(wanted);
  expect(problems).toEqual([]);
}

const GCC = "g++ -O2 -g main.cpp other.cpp -o out";
const CLANG = "clang++-16 -O2 -g -fuse-ld=lld-16 main.cpp other.cpp -o out";
const DISCARD = "-ffunction-sections -Wl,--gc-sections -no-pie";
const CLANG_SPLIT = (version: number) =>
  `clang++-16 -O2 -gdwarf-${version} -gsplit-dwarf -c main.cpp other.cpp && clang++-16 main.o other.o -o out`;
const BOTH = ["g++", "clang++-16", "ld.lld-16", "llvm-symbolizer-16"] as const;

test
  .skipIf(lacks(...BOTH, "ld.gold", "mold", "dwp", "llvm-dwp-16"))
  .each([
    GCC,
    `${GCC} -gdwarf-2`,
    `${GCC} -gdwarf-4 ${DISCARD}`,
    `${GCC} -gdwarf64 -no-pie -fdebug-prefix-map=$PWD=.`,
    `${GCC} -flto`,
    `${GCC} -m32 -nostdlib -shared -fpic`,
    `${GCC} -fno-pie -mcmodel=kernel -nostdlib -static -Wl,-Ttext=0xffffffff81000000,-emain`,
    `${GCC} ${DISCARD} -fuse-ld=gold`,
    `${GCC} ${DISCARD} -fuse-ld=mold`,
    `${GCC} -gz=zlib`,
    `${GCC} -gsplit-dwarf -fdebug-types-section`,
    `${GCC} -gsplit-dwarf -gdwarf-4 && dwp -e out && rm *.dwo`,
    `${CLANG} ${DISCARD}`,
    `${CLANG} -gdwarf-4 -fdebug-info-for-profiling`,
    `${CLANG} -flto`,
    `${CLANG} -flto=thin -gline-tables-only`,
    `${CLANG} -fbasic-block-sections=all`,
    CLANG_SPLIT(4),
    `${CLANG_SPLIT(5)} && llvm-dwp-16 -e out -o out.dwp && rm *.dwo`,
  ])("is llvm-symbolizer's at every byte: %s", (command) => {
  tools.run(`rm -f out* && ${command}`);
  expectLikeSymbolizer("out");
});

test
  .skipIf(lacks(...BOTH, "objcopy", "dwz"))
  .each([
    "objcopy --compress-debug-sections=zstd copy",
    "objcopy --compress-debug-sections=zlib-gnu copy",
    "objcopy --only-keep-debug copy copy.debug && objcopy -S --add-gnu-debuglink=copy.debug copy",
    "cp out twin && dwz -m $PWD/copy.shared copy twin",
    "cp out twin && dwz -5 -m copy.shared copy twin",
  ])("is the same after %s", (command) => {
  tools.run(`rm -f out* copy* && ${GCC} && cp out copy && ${command}`);
  expectLikeSymbolizer("copy", "out");
});

test.skipIf(lacks("go", "llvm-symbolizer-16"))("is llvm-symbolizer's for Go", () => {
  tools.write("go/main.go", "package main\nfunc main() { println(1) }");
  tools.run("cd go && go build -o program main.go");
  expectLikeSymbolizer("go/program", "go/program", 101);
});
