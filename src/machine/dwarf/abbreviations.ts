import { type Attribute, Form, type Tag } from "./codes.js";
import { type Format, sizeOfForm } from "./forms.js";
import type { DebugSection } from "./section.js";

const MAX_ATTRIBUTES = 256;

/** The shape that many entries share. */
export interface Abbreviation {
  readonly tag: Tag;
  readonly hasChildren: boolean;
  readonly attributes: readonly Attribute[];
  readonly forms: readonly Form[];
  /** The values of those attributes that take no room in an entry. */
  readonly constants: readonly number[];
  /** The number of bytes in all values, where that is fixed. */
  readonly size: number | undefined;
}

/** A unit's table of abbreviations, read only as far as a code needs: of most units, just the first entry is wanted. */
export class Abbreviations {
  private readonly byCode = new Map<number, Abbreviation>();

  constructor(
    private readonly section: DebugSection,
    private unread: number,
    private readonly format: Format,
  ) {}

  get(code: number): Abbreviation {
    return this.byCode.get(code) ?? this.readUpTo(code);
  }

  private readUpTo(wanted: number): Abbreviation {
    const reader = this.section.at(this.unread);
    for (let code = reader.unsigned(); code !== 0; code = reader.unsigned()) {
      const tag = reader.unsigned();
      const hasChildren = reader.byte() !== 0;
      const attributes: Attribute[] = [];
      const forms: Form[] = [];
      const constants: number[] = [];
      let size: number | undefined = 0;
      for (;;) {
        const attribute = reader.unsigned();
        const form = reader.unsigned();
        if (attribute === 0 && form === 0) break;
        if (attributes.push(attribute) > MAX_ATTRIBUTES) throw this.section.damaged("is damaged");
        forms.push(form);
        constants.push(form === Form.ImplicitConstant ? reader.signed() : 0);
        const formSize = sizeOfForm(form, this.format);
        size = size === undefined || formSize === undefined ? undefined : size + formSize;
      }
      const abbreviation = { tag, hasChildren, attributes, forms, constants, size };
      if (!this.byCode.has(code)) this.byCode.set(code, abbreviation);
      this.unread = reader.position;
      if (code === wanted) return abbreviation;
    }
    throw this.section.damaged("lacks the shape of an entry");
  }
}
