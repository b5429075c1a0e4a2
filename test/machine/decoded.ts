import { openRecording } from "../../src/library/open.js";

/** Each taken branch of a recording as `from→to`, by the names that itrace finds, and each error as `error CODE`. */
export async function decoded({ path, symfs }: { path: string; symfs?: string }, options = {}, run = {}) {
  const recording = await openRecording(path, { symfs, ...options });
  const events = recording.events({ itrace: "be", ...run });
  const rows = [];
  let step = await events.next();
  for (; !step.done; step = await events.next()) {
    const event = step.value;
    const name = (address) => {
      const { symbol, offset } = event.locate(address) ?? {};
      return symbol === undefined ? address.toString(16) : offset ? `${symbol}+${offset}` : symbol;
    };
    if (event.error || (event.ip && event.addr)) {
      const text = event.error ? `error ${event.error.code}` : `${name(event.ip)}→${name(event.addr)}`;
      rows.push({
        ...event,
        text,
        place: name(event.ip),
        file: event.locate(event.error ? event.ip : event.addr)?.file,
      });
    }
  }
  await recording.close();
  const missing = step.value.missing.map(({ message }) => message);
  return { rows, flow: rows.map(({ text }) => text), missing, notices: recording.notices };
}
