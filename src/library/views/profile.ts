import type { Destination } from "../../base/files/destination.js";
import { measureProfile, type ProfileSettings, type ProfileTable, writeProfile } from "../../views/profile.js";
import { type CallInput, OpenView, type ViewOptions, type ViewSummary } from "./open-view.js";

export interface ProfileOptions extends ViewOptions, ProfileSettings {}

export interface Profile extends ProfileTable {
  readonly summary: ViewSummary;
}

/** Sums the calls of each function. */
export async function profileOf(input: CallInput, options: ProfileOptions = {}): Promise<Profile> {
  const view = new OpenView(input, options);
  return { ...(await measureProfile(view.pass, options)), summary: view.summary() };
}

/** Writes the profile as a table, or as JSON. */
export async function printProfile(
  input: CallInput,
  destination: Destination,
  options: ProfileOptions & { readonly json?: boolean } = {},
): Promise<ViewSummary> {
  const view = new OpenView(input, options);
  return view.writeTo(destination, (sink) => writeProfile(view.pass, sink, options));
}
