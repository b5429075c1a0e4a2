import type { CallStack } from "./open-call.js";

/** What a listener keeps for each stack, from its first use until the stack is retired. */
export class PerStack<T> {
  private readonly values = new Map<number, T>();
  private latest: { stack: CallStack; value: T } | undefined;

  constructor(private readonly create: (stack: CallStack) => T) {}

  of(stack: CallStack): T {
    if (this.latest?.stack === stack) return this.latest.value;
    const value = this.values.get(stack.id) ?? this.create(stack);
    this.values.set(stack.id, value);
    this.latest = { stack, value };
    return value;
  }

  take(stack: CallStack): T | undefined {
    const value = this.values.get(stack.id);
    this.values.delete(stack.id);
    this.latest = undefined;
    return value;
  }
}
