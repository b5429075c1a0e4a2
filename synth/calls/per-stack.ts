import type { CallStack } from "./open-call.js";

/** What a listener keeps for each stack, from its first use until the stack is retired. */
export class PerStack<T> {
  private readonly values = new Map<CallStack, T>();
  private latest: { stack: CallStack; value: T } | undefined;

  constructor(private readonly create: (stack: CallStack) => T) {}

  of(stack: CallStack): T {
    if (this.latest?.stack === stack) return this.latest.value;
    const value = this.values.get(stack) ?? this.create(stack);
    this.values.set(stack, value);
    this.latest = { stack, value };
    return value;
  }

  take(stack: CallStack): T | undefined {
    const value = this.values.get(stack);
    this.values.delete(stack);
    this.latest = undefined;
    return value;
  }
}
