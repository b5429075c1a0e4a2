/** The build compiles kernel.as.ts to this. */
export declare const bytes: Uint8Array;
