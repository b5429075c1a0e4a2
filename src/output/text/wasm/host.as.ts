// AssemblyScript. What lines.as.ts asks of JavaScript. `LineHost` in plain-lines.ts says what each does.

export declare function leadOf(event: i32, flags: i32): i32;
export declare function describe(site: i32, range: i32): bool;
export declare function makeRoom(): void;
