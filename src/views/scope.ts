import { cached } from "../../decoder/memory/cached.js";
import type { CalledFunction, FrameDetail } from "../../synth/calls/call-events.js";
import { IdCache } from "../../synth/calls/function-catalog.js";
import type { WindowScope } from "../../synth/calls/window-calls.js";
import { functionTestOf } from "../../synth/filter/function-names.js";

/** A scope as plain data, with names or globs for its functions. */
export interface ScopeSpec extends Omit<WindowScope, "isRoot" | "isMeasured"> {
  readonly roots?: readonly string[];
  readonly measured?: readonly string[];
  readonly frameDetail?: FrameDetail;
}

type IdTest = (functionId: number) => boolean;

/** Makes the scope for any table of functions. Each function's names are tested only once. */
export class Scopes {
  private readonly isRoot: NameTest | undefined;
  private readonly isMeasured: NameTest | undefined;

  constructor(private readonly spec: ScopeSpec) {
    const { roots = [], measured = [] } = spec;
    this.isRoot = roots.length > 0 ? new NameTest(roots) : undefined;
    this.isMeasured = measured.length > 0 ? new NameTest(measured) : undefined;
  }

  /** The table may still grow. */
  over(functions: readonly CalledFunction[]): WindowScope {
    return { ...this.spec, isRoot: this.isRoot?.over(functions), isMeasured: this.isMeasured?.over(functions) };
  }
}

class NameTest {
  private readonly matches: (called: CalledFunction) => boolean;
  private readonly verdicts = new Map<CalledFunction, boolean>();

  constructor(patterns: readonly string[]) {
    this.matches = functionTestOf(patterns);
  }

  over(functions: readonly CalledFunction[]): IdTest {
    const byId = new IdCache((functionId) => {
      const called = functions[functionId];
      return Number(cached(this.verdicts, called, () => this.matches(called)));
    });
    return (functionId) => byId.of(functionId) === 1;
  }
}
