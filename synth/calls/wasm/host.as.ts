// AssemblyScript. What plain-calls.as.ts asks of JavaScript.

/** What the table of functions is to say of an operand: see `ScanWord.Functions`. */
export declare function learn(operand: i32): i32;
