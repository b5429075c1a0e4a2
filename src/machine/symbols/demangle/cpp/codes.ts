import { UNCOMMON } from "./tree.js";

/** Reads the letters and numbers of a mangled name. */
export class Codes {
  constructor(
    private readonly mangled: string,
    public at: number,
  ) {}

  /** It is empty at the end. */
  get letter(): string {
    return this.mangled.charAt(this.at);
  }

  get pair(): string {
    return this.mangled.slice(this.at, this.at + 2);
  }

  get rest(): string {
    return this.mangled.slice(this.at);
  }

  get isAtDigit(): boolean {
    const letter = this.mangled.charAt(this.at);
    return letter >= "0" && letter <= "9";
  }

  /** `St` is no reference: it stands for `std::` before a new name. */
  get isAtBackReference(): boolean {
    return this.letter === "S" && this.pair !== "St";
  }

  takes(code: string): boolean {
    if (!this.mangled.startsWith(code, this.at)) return false;
    this.at += code.length;
    return true;
  }

  expect(code: string): void {
    if (!this.takes(code)) throw UNCOMMON;
  }

  /** What a table says of the next one or two letters, which are taken if it knows them. */
  lookUp(words: Readonly<Record<string, string | undefined>>, length: 1 | 2): string | undefined {
    const word = words[this.mangled.slice(this.at, this.at + length)];
    if (word !== undefined) this.at += length;
    return word;
  }

  digits(): string {
    const start = this.at;
    while (this.isAtDigit) this.at++;
    return this.mangled.slice(start, this.at);
  }

  /** `_` is 0, `0_` is 1, and so on. */
  ordinal(radix: 10 | 36): number {
    const end = this.mangled.indexOf("_", this.at);
    const digits = this.mangled.slice(this.at, end);
    const value = Number.parseInt(digits, radix);
    if (end < 0 || (digits !== "" && !(value >= 0 && value.toString(radix).toUpperCase() === digits))) throw UNCOMMON;
    this.at = end + 1;
    return digits === "" ? 0 : value + 1;
  }

  /** A length, and that many characters. */
  identifier(): string {
    const length = Number(this.digits());
    const name = this.mangled.slice(this.at, this.at + length);
    if (length === 0 || name.length < length) throw UNCOMMON;
    this.at += length;
    return name.startsWith("_GLOBAL__N") ? "(anonymous namespace)" : name;
  }

  qualifiers(): string {
    const restrict = this.takes("r") ? " restrict" : "";
    const volatile = this.takes("V") ? " volatile" : "";
    return (this.takes("K") ? " const" : "") + volatile + restrict;
  }

  /** That of a member function. */
  referenceQualifier(): string {
    return this.takes("R") ? " &" : this.takes("O") ? " &&" : "";
  }
}
