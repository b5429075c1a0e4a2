/** The build compiles plain-branches.as.ts to this. */
export declare const bytes: Uint8Array;
