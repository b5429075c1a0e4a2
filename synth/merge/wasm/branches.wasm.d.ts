/** The build compiles branches.as.ts to this. */
export declare const bytes: Uint8Array;
