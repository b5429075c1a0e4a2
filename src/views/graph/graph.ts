// The call graph, in the layout of the kernel's function_graph tracer.

import type { Sink } from "../../base/files/destination.js";
import type { CallPass } from "../view.js";
import { headingOf } from "./columns.js";
import { digitsOf, type GraphStyle, graphReducer } from "./graph-reducer.js";

export async function writeGraph(pass: CallPass, sink: Sink, { nanoseconds, lines }: GraphStyle): Promise<void> {
  const style = { nanoseconds, lines };
  let heading: Buffer | undefined = Buffer.from(headingOf(pass.source, digitsOf(style)));
  for await (const { bytes } of pass.reduce(graphReducer, style, {
    measured: pass.scope.roots,
    keepsAddresses: lines,
  })) {
    // An input that cannot be read gives its message alone.
    if (heading) await sink.write(heading);
    heading = undefined;
    await sink.write(bytes);
  }
  if (heading) await sink.write(heading);
}
