/** The address that TIP and FUP packets are compressed against. */
export class LastIp {
  low = 0;
  high = 0;
  /** False after lost data, until a packet carries a whole address. */
  private known = true;

  /** A PSB sets it to zero. */
  clear(): void {
    this.low = 0;
    this.high = 0;
    this.known = true;
  }

  forget(): void {
    this.known = false;
  }

  /** Applies a packet's payload, and returns whether that gives an address. */
  update(compression: number, low: number, high: number): boolean {
    if (compression === 0) return false;
    this.low = compression === 1 ? (this.low & ~0xffff) | (low & 0xffff) : low;
    if (compression === 4) this.high = (this.high & ~0xffff) | (high & 0xffff);
    else if (compression > 2) {
      this.high = compression === 3 ? (high << 16) >> 16 : high;
      this.known = true;
    }
    return this.known;
  }
}
