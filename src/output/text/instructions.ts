import type * as Iced from "iced-x86";
import { bitsOf } from "../../../decoder/code/address-space.js";
import type { Site } from "../../../decoder/code/sites.js";
import { loadPackage } from "../../base/packages.js";
import { addressSpaceError, lacksAddressSpace } from "../../base/wasm.js";
import { hexBytes } from "../../ftrace/print/pointers.js";
import type { EncoderContext } from "../encoder.js";

let disassembler: { iced: typeof Iced; formatter: Iced.Formatter } | undefined;

/** The instruction at a site. It is empty if the code cannot be read. */
export function instructionAt({ sites, blocks }: Pick<EncoderContext, "sites" | "blocks">, site: Site): Uint8Array {
  const mapping = sites.region(site);
  const bytes = new Uint8Array(mapping ? blocks.sizeAt(site) : 0);
  mapping?.read(bytes, sites.offset(site));
  return bytes;
}

export function bytesText(bytes: Uint8Array): string {
  return hexBytes(bytes).join(" ");
}

export function disassemble({ sites }: Pick<EncoderContext, "sites">, site: Site, bytes: Uint8Array): string {
  return assemblyOf(bytes, sites.address(site), bitsOf(sites.mode(site)));
}

/** In AT&T syntax. An instruction that the disassembler does not know is given as its bytes. */
export function assemblyOf(bytes: Uint8Array, address: bigint, bits: number): string {
  disassembler ??= loadDisassembler();
  const { iced, formatter } = disassembler;
  const decoder = new iced.Decoder(bits, bytes, iced.DecoderOptions.None);
  decoder.ip = address;
  const instruction = decoder.decode();
  const text = instruction.isInvalid ? bytesText(bytes) : formatter.format(instruction);
  instruction.free();
  decoder.free();
  return text;
}

/** It takes as long to load as a small recording takes to decode. */
function loadDisassembler(): NonNullable<typeof disassembler> {
  const iced = loadIced();
  const formatter = new iced.Formatter(iced.FormatterSyntax.Gas);
  formatter.uppercaseHex = false;
  formatter.branchLeadingZeros = false;
  formatter.ripRelativeAddresses = true;
  formatter.spaceAfterOperandSeparator = true;
  return { iced, formatter };
}

function loadIced(): typeof Iced {
  try {
    return loadPackage<typeof Iced>("iced-x86");
  } catch (cause) {
    throw lacksAddressSpace(cause) ? addressSpaceError("disassembling", cause) : cause;
  }
}
