import { unlessDamaged } from "../../base/errors.js";
import { readWholeFile } from "../../base/files/text-file.js";
import { asBuffer } from "../../perf-data/layout.js";
import { buildIdInNotes } from "../elf/elf-file.js";

export function runningKernelBuildId(): string | undefined {
  const notes = unlessDamaged(() => readWholeFile("/sys/kernel/notes"));
  return notes && buildIdInNotes(Buffer.from(notes), 4);
}

/** Whether the text of a kallsyms is that of the kernel that runs here. Modules, which follow a tab, may differ. */
export function listsRunningKernel(text: Uint8Array): boolean {
  const running = unlessDamaged(() => readWholeFile("/proc/kallsyms"));
  if (!running?.length) return false;
  const firstModule = running.indexOf(0x09);
  const length = firstModule < 0 ? running.length : running.lastIndexOf(0x0a, firstModule);
  return length > 0 && asBuffer(running.subarray(0, length)).equals(text.subarray(0, length));
}
