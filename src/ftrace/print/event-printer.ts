import type { EventField, EventFormat } from "../event-format.js";
import type { Payload } from "../payload.js";
import { type Printer, type PrintOptions, type PrintScope, Unprintable } from "./context.js";
import { compileTemplate } from "./conversions.js";
import { parseExpressions } from "./expression.js";
import { formatStack } from "./pointers.js";

/** Prints by the event's `print fmt`, and as `name=value` where that cannot be evaluated. */
export function compilePrinter(scope: PrintScope): Printer {
  const { format } = scope;
  // Every synthetic event prints as such a list. Its `print fmt` may hold a lesser stack, written for perf's sake.
  if (format.fields.some((field) => field.kind === "stack")) return byName(format, ", ");
  const fallback = byName(format, " ");
  const print = attempt(() => compilePrintFormat(scope));
  if (!print) return fallback;
  return (payload, options) => attempt(() => print(payload, options)) ?? fallback(payload, options);
}

function compilePrintFormat(scope: PrintScope): Printer {
  const [template, ...args] = parseExpressions(scope.format.printFormat);
  if (template?.kind !== "string") throw new Unprintable();
  // A sample is one line, and some formats end theirs themselves.
  return compileTemplate(template.value.replace(/\n$/, ""), args, scope);
}

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (error instanceof Unprintable) return undefined;
    throw error;
  }
}

function byName({ fields }: EventFormat, separator: string): Printer {
  return (payload, options) =>
    fields.map((field) => `${field.name}=${formatField(payload, field, options)}`).join(separator);
}

function formatField(payload: Payload, field: EventField, options: PrintOptions): string {
  const value = payload.decode(field);
  if (value === null) return "<missing>";
  if (typeof value === "string") return options.escape?.(value) ?? value;
  if (!Array.isArray(value)) return String(value);
  return field.kind === "stack" ? formatStack(value.map(BigInt), options) : `{${value.join(",")}}`;
}
