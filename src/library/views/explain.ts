import { checkChoice } from "../../base/errors.js";
import type { Destination } from "../../base/files/destination.js";
import type { CallCauses } from "../../views/explain/explanation.js";
import { checkArguments } from "../arguments.js";
import type { Recording } from "../recording.js";
import type { ExplainOptions } from "./inquiry.js";
import { type ViewSummary, writeView } from "./open-view.js";

const FORMATS = ["text", "json", "html"] as const;

export interface Explanation extends CallCauses {
  readonly summary: ViewSummary;
}

export interface PrintExplanationOptions extends ExplainOptions {
  /** By default, `html` for a path that ends in `.html`, and else `text`. */
  readonly format?: (typeof FORMATS)[number];
}

/** Sets the slow calls of some functions against the typical one, and groups them by cause. */
export async function explainLatency(recording: Recording, options: ExplainOptions): Promise<Explanation> {
  checkArguments({ recording, options, functions: options?.functions });
  const inquiry = new (await import("./inquiry.js")).Inquiry(recording, options);
  return { ...(await inquiry.run(false)), summary: inquiry.summary };
}

/** Writes the causes as a table, as JSON, or as a page with charts. */
export async function printExplanation(
  recording: Recording,
  destination: Destination,
  options: PrintExplanationOptions,
): Promise<ViewSummary> {
  checkArguments({ recording, destination, options, functions: options?.functions });
  const { format = isPagePath(destination) ? "html" : "text" } = options;
  checkChoice("write the format", format, FORMATS);
  const inquiry = new (await import("./inquiry.js")).Inquiry(recording, options);
  const textOf = async (explained: CallCauses): Promise<string> => {
    const { illustrator } = inquiry;
    if (illustrator) return (await import("../../views/explain/page/page.js")).pageOf(explained, illustrator);
    const { causesJson, causesText } = await import("../../views/explain/text.js");
    return format === "json" ? causesJson(explained) : causesText(explained);
  };
  return writeView(recording, destination, options, async () => ({
    text: [await textOf(await inquiry.run(format === "html"))],
    summary: inquiry.summary,
  }));
}

export function isPagePath(destination: Destination | undefined): boolean {
  return typeof destination === "string" && /\.html?$/i.test(destination);
}
