import type { EventFormat } from "../event-format.js";
import type { Payload } from "../payload.js";

export interface AddressSymbol {
  readonly name: string;
  /** Of the address from the symbol's start. */
  readonly offset: number;
  /** The size and the kernel module (without brackets) appear only in stacks. */
  readonly size?: number;
  readonly module?: string;
}

export interface PrintOptions {
  /** Names addresses for `%ps`, `%pS` and stacks. */
  readonly symbolize?: (address: bigint) => AddressSymbol | undefined;
  /** Applied to all text that comes from the recording, but not to the line breaks of a stack. */
  readonly escape?: (text: string) => string;
}

/** What a print format may refer to. */
export interface PrintScope {
  readonly format: EventFormat;
  readonly longSize: number;
  stringAt(address: bigint): string | undefined;
}

export type Printer = (payload: Payload, options: PrintOptions) => string;

/** The print format cannot be evaluated, at all or for one payload, so the fields are printed by name instead. */
export class Unprintable extends Error {}

export function required<T>(value: T | undefined): T {
  if (value === undefined) throw new Unprintable();
  return value;
}
