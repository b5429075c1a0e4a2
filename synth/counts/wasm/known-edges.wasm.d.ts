/** The build compiles known-edges.as.ts to this. */
export declare const bytes: Uint8Array;
