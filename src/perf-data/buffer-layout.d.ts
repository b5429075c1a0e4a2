/** The part of `buffer-layout` that itrace uses. The package has no types of its own. */
declare module "buffer-layout" {
  export class Layout<T> {
    constructor(span: number, property?: string);
    readonly span: number;
    decode(bytes: Buffer, offset?: number): T;
    encode(value: T, bytes: Buffer, offset?: number): number;
    replicate(property: string): this;
  }
  export function struct<T>(fields: Layout<unknown>[]): Layout<T>;
  export function u16(): Layout<number>;
  export function s32(): Layout<number>;
  /** Rounds above 2^53: for sizes and offsets, never for addresses or times. */
  export function nu64(): Layout<number>;
}
