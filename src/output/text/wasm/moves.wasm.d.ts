/** The build compiles moves.as.ts to this. */
export declare const bytes: Uint8Array;
