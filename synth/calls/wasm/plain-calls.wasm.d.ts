/** The build compiles plain-calls.as.ts to this. */
export declare const bytes: Uint8Array;
