/** The build compiles copy.as.ts to this. */
export declare const bytes: Uint8Array;
