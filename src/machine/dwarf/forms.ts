import { hexText } from "../../base/escape.js";
import { Form } from "./codes.js";
import type { Reader } from "./section.js";

/** What the sizes of values depend on. */
export interface Format {
  readonly version: number;
  readonly addressSize: number;
  readonly offsetSize: number;
}

export function checkVersion(reader: Reader, version: number): number {
  if (version < 2 || version > 5) throw reader.section.damaged(`has the unknown version ${version}`);
  return version;
}

/** The number of bytes in a value, where that is the same for all values of a form. */
export function sizeOfForm(form: Form, format: Format): number | undefined {
  switch (form) {
    case Form.FlagPresent:
    case Form.ImplicitConstant:
      return 0;
    case Form.Data1:
    case Form.Flag:
    case Form.Reference1:
    case Form.StringIndex1:
    case Form.AddressIndex1:
      return 1;
    case Form.Data2:
    case Form.Reference2:
    case Form.StringIndex2:
    case Form.AddressIndex2:
      return 2;
    case Form.StringIndex3:
    case Form.AddressIndex3:
      return 3;
    case Form.Data4:
    case Form.Reference4:
    case Form.SupplementReference4:
    case Form.StringIndex4:
    case Form.AddressIndex4:
      return 4;
    case Form.Data8:
    case Form.Reference8:
    case Form.SupplementReference8:
    case Form.TypeSignature:
      return 8;
    case Form.Data16:
      return 16;
    case Form.Address:
      return format.addressSize;
    case Form.ReferenceInFile:
      return format.version === 2 ? format.addressSize : format.offsetSize;
    case Form.StringOffset:
    case Form.LineStringOffset:
    case Form.SectionOffset:
    case Form.SupplementString:
    case Form.GnuSupplementReference:
    case Form.GnuSupplementString:
      return format.offsetSize;
    default:
      return undefined;
  }
}

/** Reads a value as the number that is stored. A string that stands in place gives its position, and a block 0. */
export function readForm(reader: Reader, form: Form, format: Format): number {
  const size = sizeOfForm(form, format);
  if (size !== undefined) return size <= 8 ? reader.fixed(size) : skipBlock(reader, size);
  switch (form) {
    case Form.Unsigned:
    case Form.Reference:
    case Form.StringIndex:
    case Form.AddressIndex:
    case Form.LocationListIndex:
    case Form.RangeListIndex:
    case Form.GnuAddressIndex:
    case Form.GnuStringIndex:
      return reader.unsigned();
    case Form.Signed:
      return reader.signed();
    case Form.String: {
      const { position } = reader;
      while (reader.byte() !== 0);
      return position;
    }
    case Form.Block:
    case Form.Expression:
      return skipBlock(reader, reader.unsigned());
    case Form.Block1:
      return skipBlock(reader, reader.byte());
    case Form.Block2:
      return skipBlock(reader, reader.fixed(2));
    case Form.Block4:
      return skipBlock(reader, reader.fixed(4));
    default:
      throw reader.section.damaged(`has a value of the unknown form ${hexText(form)}`);
  }
}

function skipBlock(reader: Reader, size: number): 0 {
  reader.skip(size);
  return 0;
}

export function isAddressIndex(form: Form): boolean {
  if (form >= Form.AddressIndex1 && form <= Form.AddressIndex4) return true;
  return form === Form.AddressIndex || form === Form.GnuAddressIndex;
}

export function isStringIndex(form: Form): boolean {
  if (form >= Form.StringIndex1 && form <= Form.StringIndex4) return true;
  return form === Form.StringIndex || form === Form.GnuStringIndex;
}
