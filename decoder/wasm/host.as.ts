// AssemblyScript. What the fast path asks of JavaScript. instance.ts says what each does.

export declare function cacheTarget(low: i32, high: i32): void;
export declare function loadPage(slot: i32, region: i32, page: i32): void;
export declare function rowlessAround(site: i32, range: i32): bool;
export declare function reports(flags: i32, from: i32, to: i32): bool;
