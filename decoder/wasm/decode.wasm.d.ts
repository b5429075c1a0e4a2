/** The build compiles decode.as.ts to this. */
export declare const bytes: Uint8Array;
