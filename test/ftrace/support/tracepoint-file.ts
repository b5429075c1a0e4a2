const u64 = (...values) => Buffer.from(BigUint64Array.from(values, BigInt).buffer);
const u32 = (...values) => Buffer.from(Uint32Array.from(values).buffer);

const HEADER_SIZE = 104;
const ATTR_SIZE = 128;
const TRACEPOINT = 2;
const IDENTIFIER_IP_TID_TIME_PERIOD_RAW = 0x10507;

/** A minimal perf.data. `configs` are the events' tracepoint ids, and a sample's `event` is an index into them. */
export function tracepointFile(tracingData, configs, samples) {
  const attrs = configs.map((config, index) =>
    Buffer.concat([
      u32(TRACEPOINT, ATTR_SIZE),
      u64(config, 1, IDENTIFIER_IP_TID_TIME_PERIOD_RAW),
      Buffer.alloc(ATTR_SIZE - 32),
      u64(HEADER_SIZE + 8 * index, 8),
    ]),
  );
  const records = samples.map(({ event, payload }, index) => {
    const body = Buffer.concat([
      u64(event + 1, 0),
      u32(7, 7),
      u64(1000 * (index + 1), 1),
      u32(payload.length),
      payload,
    ]);
    return Buffer.concat([u32(9, 1 + (body.length + 8) * 65536), body]);
  });
  const [attrBytes, data] = [Buffer.concat(attrs), Buffer.concat(records)];
  const attrsAt = HEADER_SIZE + 8 * configs.length;
  const dataAt = attrsAt + attrBytes.length;
  return Buffer.concat([
    Buffer.from("PERFILE2"),
    u64(HEADER_SIZE, ATTR_SIZE + 16, attrsAt, attrBytes.length, dataAt, data.length, 0, 0, 2, 0, 0, 0),
    u64(...configs.map((_, index) => index + 1)),
    attrBytes,
    data,
    u64(dataAt + data.length + 16, tracingData.length),
    tracingData,
  ]);
}
