// How code that breaks the pairing of calls and returns is recognized, when it is first met.

/** Some code that control has come to. */
export interface Routine {
  /** Of the function that holds it, or "" if that has no name. */
  readonly name: string;
  readonly isEntry: boolean;
  /** Up to `length` bytes from `distance` past it, or none if they lie before the mapping. Valid until the next read. */
  read(distance: number, length: number): Uint8Array;
  /** The whole function, or nothing if that is too large to be written by hand. Valid until the next read. */
  body(): Uint8Array;
}

/** The half of a runtime that looks at code. */
export interface Recognizer {
  /** Whether a function is the runtime's. The first runtime to say so is the only one that is asked about it. */
  owns(name: string, isKernel: boolean): boolean;
  /** The `Trait`s that show in the code. */
  traitsOf?(routine: Routine): number;
  /** By the plain names of the functions that have one. */
  readonly rules?: ReadonlyMap<string, unknown>;
  /** Whether this instruction is an indirect jump that can land in an outer frame, even of its own function. */
  isLeap?(instruction: Routine): boolean;
}

/** In a pattern, any byte. */
export const ANY = -1;

export function holds(code: Uint8Array, at: number, pattern: readonly number[]): boolean {
  for (let index = 0; index < pattern.length; index++)
    if (pattern[index] !== ANY && code[at + index] !== pattern[index]) return false;
  return true;
}
