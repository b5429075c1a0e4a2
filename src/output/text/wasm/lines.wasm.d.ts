/** The build compiles lines.as.ts to this. */
export declare const bytes: Uint8Array;
