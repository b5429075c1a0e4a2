import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { expect, test } from "vitest";

test("a test, and any program that it starts, has an empty home that is not the user's", () => {
  expect(homedir()).not.toBe(userInfo().homedir);
  expect(readdirSync(homedir())).toEqual([]);
  expect(spawnSync("sh", ["-c", "echo ~"], { encoding: "utf8" }).stdout).toBe(`${homedir()}\n`);
});
