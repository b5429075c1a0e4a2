/** The build compiles branch-records.as.ts to this. */
export declare const bytes: Uint8Array;
