import { PbfReader } from "pbf";

/** A message's values by field number: bigints and bytes. */
function fieldsOf(bytes) {
  const reader = new PbfReader(bytes);
  const fields = {};
  while (reader.pos < bytes.length) {
    const key = reader.readVarint();
    fields[key >> 3] ??= [];
    fields[key >> 3].push(key & 7 ? reader.readBytes() : bigVarintOf(reader));
  }
  return fields;
}

function bigVarintOf(reader) {
  let value = 0n;
  for (let shift = 0n; ; shift += 7n) {
    const byte = reader.buf[reader.pos++];
    value |= BigInt(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}

const textOf = (values) => Buffer.from(values[0]).toString();

/** Pairs events as Perfetto does: in a stable order of time, an end closes the innermost slice of its track. */
export function slicesOf(trace) {
  const names = new Map();
  const events = [];
  for (const packet of fieldsOf(trace)[1].map(fieldsOf)) {
    for (const entry of packet[12] ? fieldsOf(packet[12][0])[2].map(fieldsOf) : [])
      names.set(entry[1][0], textOf(entry[2]));
    if (!packet[11]) continue;
    const event = fieldsOf(packet[11][0]);
    const args = (event[4] ?? []).map(fieldsOf).map((arg) => [textOf(arg[10]), arg[4]?.[0] ?? textOf(arg[6])]);
    const name = event[23] ? textOf(event[23]) : names.get(event[10]?.[0]);
    events.push({ time: packet[8][0], type: event[9][0], track: event[11][0], name, args: Object.fromEntries(args) });
  }
  const stacks = new Map();
  const slices = [];
  for (const { time, type, track, name, args } of events.sort((a, b) => Number(a.time - b.time))) {
    const stack = stacks.get(track) ?? [];
    stacks.set(track, stack);
    if (type === 2n) Object.assign(stack.at(-1), { end: time, args: { ...stack.pop().args, ...args } });
    else slices.push({ name, track, depth: stack.length, start: time, args });
    if (type === 1n) stack.push(slices.at(-1));
  }
  return slices;
}
