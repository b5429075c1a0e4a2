import { ItraceError, unlessDamaged } from "../../base/errors.js";
import type { ElfFile } from "../elf/elf-file.js";
import type { Binary, FoundElf } from "../images/binary.js";
import type { Image } from "../images/image.js";
import { CodeLayout } from "./code-layout.js";
import type { DebugInfo } from "./debug-info.js";
import { Declarations } from "./declarations.js";
import { DwarfInfo } from "./dwarf-info.js";
import { ElfSections, hasDwarf } from "./elf-sections.js";
import { once } from "./once.js";
import { SplitUnits } from "./split-units.js";
import { DwarfFile } from "./unit.js";

/** The debug information of an image, in its own file or in a separate one. The same image gives the same object. */
export function debugInfoOf({ binary }: Pick<Image, "binary">): DebugInfo | undefined {
  if (!binary) return undefined;
  if (!binary.debug) {
    const holder = unlessDamaged(() => binary.fileThat(hasDwarf));
    binary.debug = { info: holder && open(binary, holder) };
  }
  return binary.debug.info;
}

function open(binary: Binary, holder: FoundElf): DebugInfo {
  const sections = new ElfSections(holder.elf);
  const file = new DwarfFile({
    section: (name) => sections.named(`.debug_${name}`),
    supplement: once(() => openSupplement(binary, holder, sections)),
  });
  return new DwarfInfo({
    file,
    layout: CodeLayout.of(binary, holder.elf),
    declarations: new Declarations(binary.store.namerFor(binary.path)),
    splitUnits: new SplitUnits(binary, holder),
    attempt: reportingOnce(binary),
  });
}

/** dwz names the shared file by its path and build id. With `-5` it uses the standard's section, and a checksum. */
function openSupplement(binary: Binary, holder: FoundElf, sections: ElfSections): DwarfFile {
  const link = sections.named(".gnu_debugaltlink");
  const { path, id } = link.size > 0 ? readGnuLink(sections) : readStandardLink(sections);
  const idOf = (elf: ElfFile) => (link.size > 0 ? elf.buildId() : readStandardLink(new ElfSections(elf)).id);
  const found = binary.companion(path, holder, (elf) => elf !== holder.elf && idOf(elf) === id, id);
  if (!found) throw new ItraceError("READ_FAILED", `it needs ${path}, which is missing or of another build`);
  const shared = new ElfSections(found.elf);
  return new DwarfFile({ section: (name) => shared.named(`.debug_${name}`) });
}

function readGnuLink(sections: ElfSections): { path: string; id: string } {
  const reader = sections.named(".gnu_debugaltlink").at(0);
  return { path: reader.string(), id: reader.hex(reader.end - reader.position) };
}

function readStandardLink(sections: ElfSections): { path: string; id: string } {
  // A version and a flag come first.
  const reader = sections.named(".debug_sup").at(3);
  return { path: reader.string(), id: reader.hex(reader.unsigned()) };
}

/** One fault is enough to tell why lines are missing. */
function reportingOnce({ store, path }: Binary): <T>(read: () => T) => T | undefined {
  let hasReported = false;
  return (read) => {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof ItraceError) || (error.code !== "CORRUPT" && error.code !== "READ_FAILED")) throw error;
      if (!hasReported) store.onProblem({ kind: "unreadable", costsLines: true, path, reason: error.message });
      hasReported = true;
      return undefined;
    }
  };
}
