/** The build compiles tables.as.ts to this. */
export declare const bytes: Uint8Array;
