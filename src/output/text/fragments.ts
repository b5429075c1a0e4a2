import type { Site } from "../../../decoder/code/sites.js";
import type { Arena } from "../../../decoder/memory/arena.js";
import { grown } from "../../../decoder/memory/columns.js";
import type { ChunkWriter } from "../chunk-writer.js";
import { bytes as moves } from "./wasm/moves.wasm.js";

/** Text that is encoded once and copied many times: its offset in a `FragmentPool`. It is never 0. */
export type Fragment = number;

/** Longer text is cut. */
const MAX_TEXT_LENGTH = 16384;
/** In bytes, with all that a copy may touch beyond it. */
export const LONGEST_FRAGMENT = 3 * MAX_TEXT_LENGTH + 256;

const encoder = new TextEncoder();

/** Holds each fragment after its length, in the arena of the chunks that it is copied to. */
export class FragmentPool {
  bytes: Uint8Array = new Uint8Array(0);
  /** The address of `bytes` in the arena. */
  base = 0;
  /** That of moves.as.ts, where there is WebAssembly. */
  readonly copy: ((fragment: number, to: number) => number) | undefined;
  private view = new DataView(this.bytes.buffer);
  private size = 0;
  private readonly shared = new Map<string, Fragment>();

  constructor(private readonly arena: Arena) {
    this.copy = arena.instantiate<Pick<FragmentPool, "copy">>(moves)?.copy;
  }

  add(whole: string): Fragment {
    const text = whole.length > MAX_TEXT_LENGTH ? `${whole.slice(0, MAX_TEXT_LENGTH - 4)}...${whole.slice(-1)}` : whole;
    const fragment = this.size + 4;
    if (fragment + LONGEST_FRAGMENT > this.bytes.length) this.grow();
    const { written } = encoder.encodeInto(text, this.bytes.subarray(fragment));
    this.view.setInt32(fragment - 4, written, true);
    this.size = fragment + written;
    return fragment;
  }

  /** For text that is likely to come up again. */
  share(text: string): Fragment {
    let fragment = this.shared.get(text);
    if (fragment === undefined) {
      fragment = this.add(text);
      this.shared.set(text, fragment);
    }
    return fragment;
  }

  lengthOf(fragment: Fragment): number {
    return this.view.getInt32(fragment - 4, true);
  }

  write(fragment: Fragment, out: ChunkWriter): void {
    out.reserve(LONGEST_FRAGMENT);
    if (this.copy) out.at = this.copy(this.base + fragment, out.base + out.at) - out.base;
    else out.write(this.bytes.subarray(fragment, fragment + this.lengthOf(fragment)));
  }

  private grow(): void {
    const bytes = this.arena.grown(this.bytes, Math.max(4 * this.bytes.length, 8 * LONGEST_FRAGMENT));
    this.bytes = bytes;
    this.base = bytes.byteOffset;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }
}

/** For text that does not come again. */
export function writeText(text: string, out: ChunkWriter): void {
  out.write(encoder.encode(text));
}

/** A fragment for each site, made when it is first needed. */
export class SiteFragments {
  private fragments = new Int32Array(1024);

  constructor(
    private readonly pool: FragmentPool,
    private readonly textOf: (site: Site) => string,
  ) {}

  of(site: Site): Fragment {
    return site < this.fragments.length && this.fragments[site] !== 0 ? this.fragments[site] : this.make(site);
  }

  private make(site: Site): Fragment {
    if (site >= this.fragments.length) this.fragments = grown(this.fragments, 2 * site);
    this.fragments[site] = this.pool.add(this.textOf(site));
    return this.fragments[site];
  }
}
