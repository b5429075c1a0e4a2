import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeEach, describe, expect, it } from "vitest";
import { OutputFile } from "../../../src/base/files/output-file.js";

let folder;
let path;
beforeEach(() => {
  folder = fs.mkdtempSync(join(tmpdir(), "itrace-test-"));
  path = join(folder, "out");
  return () => fs.rmSync(folder, { recursive: true });
});

const contents = () =>
  Object.fromEntries(fs.readdirSync(folder).map((name) => [name, fs.readFileSync(join(folder, name), "utf8")]));

function save(target, text, options?) {
  const file = OutputFile.create(target, [], options);
  file.write(Buffer.from(text));
  file.commit();
  file.discard();
  return file;
}

/** Runs `body` in another process, with `file` open on the path, after the shell command `limit`. */
function inChild(body, limit = ":") {
  const source = new URL("../../../src/base/files/output-file.ts", import.meta.url);
  const script = `import { OutputFile } from "${source}"; const file = OutputFile.create(process.argv[1], []); ${body}`;
  const node = [process.execPath, "--import", "tsx", "--input-type=module", "-e", script, path];
  return spawnSync("sh", ["-c", `${limit}; exec "$@"`, "sh", ...node], { encoding: "utf8" });
}

describe("OutputFile", () => {
  it("replaces an earlier file only on commit, and keeps its mode", () => {
    fs.writeFileSync(path, "earlier", { mode: 0o640 });
    const file = OutputFile.create(path, []);
    file.write(Buffer.from("abc"));
    file.writeAt(Buffer.from("A"), 0);
    file.write(Buffer.from("d"));
    expect(fs.readFileSync(path, "utf8")).toBe("earlier");
    file.commit();
    expect([contents(), fs.statSync(path).mode & 0o777, file.seekable]).toEqual([{ out: "Abcd" }, 0o640, true]);
    expect(() => file.write(Buffer.of(1))).toThrow("already closed");
  });

  it("can be private", () => {
    save(path, "new", { mode: 0o600 });
    expect(fs.statSync(path).mode & 0o777).toBe(0o600);
  });

  it("leaves nothing when discarded", () => {
    OutputFile.create(path, []).discard();
    expect(contents()).toEqual({});
  });

  it("leaves nothing when the process exits first", () => {
    expect(inChild("file.write(Buffer.of(1)); process.exit(7);").status).toBe(7);
    expect(contents()).toEqual({});
  });

  it("keeps the earlier file when a write fails", () => {
    fs.writeFileSync(path, "earlier");
    const body = "try { file.write(Buffer.alloc(1 << 23)); } catch (error) { console.log(error.code, error.message); }";
    expect(inChild(body, "ulimit -f 2048").stdout).toBe(`WRITE_FAILED cannot write ${path}: file too large\n`);
    expect(contents()).toEqual({ out: "earlier" });
  });

  it("refuses the input under any name", () => {
    fs.writeFileSync(path, "input");
    fs.linkSync(path, `${path}.hard`);
    fs.symlinkSync("out", `${path}.soft`);
    const input = fs.openSync(path, "r");
    for (const name of [path, `${path}.hard`, `${path}.soft`]) {
      expect(() => OutputFile.create(name, [input])).toThrow(`cannot write ${name}: it is the input`);
    }
    fs.closeSync(input);
    expect(Object.values(contents())).toEqual(["input", "input", "input"]);
  });

  it("writes through a link, whether or not its target exists", () => {
    fs.symlinkSync("target", path);
    for (const text of ["first", "second"]) {
      save(path, text);
      expect([fs.readlinkSync(path), contents().target]).toEqual(["target", text]);
    }
  });

  it("writes straight to a FIFO or a device", () => {
    execFileSync("mkfifo", [path]);
    const reader = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    expect(save(path, "piped").seekable).toBe(false);
    expect(fs.readFileSync(reader, "utf8")).toBe("piped");
    fs.closeSync(reader);
    expect(save("/dev/null", "gone").seekable).toBe(true);
  });

  it("names the cause of a failure", () => {
    expect(() => save("/dev/full", "x")).toThrow("cannot write /dev/full: no space left on device");
    expect(() => save(join(path, "below"), "x")).toThrow("below: no such file or directory");
    expect(() => save(folder, "x")).toThrow(/directory/);
    expect(() => save(`${path}/`, "x")).toThrow(/directory/);
  });
});
