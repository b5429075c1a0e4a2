import type { Payload } from "../payload.js";
import { type PrintOptions, required, Unprintable } from "./context.js";

const AF_INET = 2n;
const AF_INET6 = 10n;

export function hexBytes(bytes: Uint8Array): string[] {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0"));
}

/** `%p`, and with the suffixes `s`, `S`, `f` and `F` the symbol at the address. */
export function formatPointer(address: bigint, suffix: string, { symbolize }: PrintOptions): string {
  const isCode = /^[sSfF]/.test(suffix);
  const symbol = isCode ? symbolize?.(address) : undefined;
  if (!symbol) return address === 0n && !isCode ? "(nil)" : `0x${address.toString(16)}`;
  return /^[SF]/.test(suffix) ? `${symbol.name}+0x${symbol.offset.toString(16)}` : symbol.name;
}

export const STACK_HEADING = "STACK:";

/** A stack as the kernel prints it. */
export function formatStack(frames: readonly bigint[], options: PrintOptions): string {
  return [STACK_HEADING, ...frames.map((address) => formatFrame(address, options))].join("\n");
}

export function formatFrame(address: bigint, { symbolize, escape: escapeText }: PrintOptions): string {
  const symbol = symbolize?.(address);
  if (!symbol) return `=> 0x${address.toString(16)}`;
  const size = symbol.size === undefined ? "" : `/0x${symbol.size.toString(16)}`;
  const line = `=> ${symbol.name}+0x${symbol.offset.toString(16)}${size}${symbol.module ? ` [${symbol.module}]` : ""}`;
  return escapeText?.(line) ?? line;
}

/** The formatter of a `%p` suffix that prints the data pointed at: a MAC or IP address, or a UUID. */
export function pointeeFormatter(suffix: string): ((data: Payload) => string) | undefined {
  if (/^[Mm]/.test(suffix)) return ({ bytes }) => macAddress(first(bytes, 6), suffix);
  if (/^[Ii]4/.test(suffix)) return ({ bytes }) => ipv4(first(bytes, 4), suffix);
  if (/^[Ii]6/.test(suffix)) return ({ bytes }) => ipv6(first(bytes, 16), suffix);
  if (/^[Ii]S/.test(suffix)) return (data) => socketAddress(data, suffix);
  return suffix.startsWith("U") ? ({ bytes }) => uuid(first(bytes, 16), suffix) : undefined;
}

/** A copy, which the caller may reorder. */
function first(bytes: Uint8Array, count: number): Uint8Array {
  if (bytes.length < count) throw new Unprintable();
  return Uint8Array.from(bytes.subarray(0, count));
}

function macAddress(bytes: Uint8Array, suffix: string): string {
  const separator = suffix.startsWith("m") ? "" : suffix.includes("F") ? "-" : ":";
  return hexBytes(suffix.includes("R") ? bytes.reverse() : bytes).join(separator);
}

function ipv4(bytes: Uint8Array, suffix: string): string {
  const ordered = /[hl]/.test(suffix) ? bytes.reverse() : bytes;
  return Array.from(ordered, (byte) => String(byte).padStart(suffix.startsWith("i") ? 3 : 1, "0")).join(".");
}

function ipv6(bytes: Uint8Array, suffix: string): string {
  const digits = hexBytes(bytes).join("");
  if (suffix.startsWith("i")) return digits;
  const groups = required(digits.match(/.{4}/g) ?? undefined);
  if (!suffix.includes("c")) return groups.join(":");
  const short = groups.map((group) => group.replace(/^0{1,3}/, ""));
  // Mapped and ISATAP addresses end in an IPv4 address.
  if (/^0{20}ffff|^.{16}0[02]005efe/.test(digits)) short.splice(6, 2, bytes.subarray(12).join("."));
  const text = short.join(":");
  const zeroRuns = [...text.matchAll(/\b0(?::0)+(?![.\w])/g)];
  const longest = zeroRuns.sort((a, b) => b[0].length - a[0].length).at(0);
  if (!longest) return text;
  const after = text.slice(longest.index + longest[0].length + 1);
  return `${text.slice(0, Math.max(0, longest.index - 1))}::${after}`;
}

function socketAddress(data: Payload, suffix: string): string {
  const family = data.unsigned(0, 2);
  if (family !== AF_INET && family !== AF_INET6) return "";
  const port = suffix.includes("p") ? `:${(data.bytes[2] << 8) | data.bytes[3]}` : "";
  if (family === AF_INET) return ipv4(first(data.bytes.subarray(4), 4), suffix) + port;
  const address = ipv6(first(data.bytes.subarray(8), 16), suffix);
  return port ? `[${address}]${port}` : address;
}

function uuid(bytes: Uint8Array, suffix: string): string {
  const parts = [0, 4, 6, 8, 10].map((start, index, starts) => bytes.subarray(start, starts[index + 1]));
  const ordered = parts.map((part, index) => (index < 3 && /[lL]/.test(suffix) ? part.reverse() : part));
  const text = ordered.map((part) => hexBytes(part).join("")).join("-");
  return /[BL]/.test(suffix) ? text.toUpperCase() : text;
}
