import { expect, test } from "vitest";
import { shortName } from "../../src/base/short-name.js";

const STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
const LONG = "a_type_whose_name_alone_is_longer_than_what_is_shown_of_a_whole_function";

test.each([
  ["std::vector<int, std::allocator<int> >::push_back", "std::vector<int, std::allocator<int> >::push_back"],
  [`${STRING}::_M_append`, "std::__cxx11::basic_string<...>::_M_append"],
  [
    `std::vector<${STRING}, std::allocator<${STRING} > >::at`,
    "std::vector<std::__cxx11::basic_string<...>, std::allocator<...> >::at",
  ],
  [`Book<${LONG}>::insert<Order>`, "Book<...>::insert<Order>"],
  [`std::operator<< <${LONG}>`, "std::operator<< <...>"],
  [`Ptr<${LONG}>::operator->`, "Ptr<...>::operator->"],
  [`Key<${LONG}>::operator<`, "Key<...>::operator<"],
  [`pick<((1)>(2)), ${LONG}>::run`, "pick<...>::run"],
  [`name[abi:cxx11]<${LONG}> [resume]`, "name[abi:cxx11]<...> [resume]"],
  [`<alloc::vec::Vec<${LONG}> as core::ops::Drop>::drop`, "<alloc::vec::Vec<...> as core::ops::Drop>::drop"],
  [`core::ptr::drop_in_place<fn() -> ${LONG}>`, "core::ptr::drop_in_place<...>"],
  [`slices.Sort[go.shape.[]${LONG}]`, "slices.Sort[...]"],
  [`${LONG}_and_more`, `${LONG}_and_more`],
  [`broken<${LONG}`, `broken<${LONG}`],
])("%s is shown as %s", (name, shown) => {
  expect(shortName(name)).toBe(shown);
});

test("a name with very many lists keeps its outline", () => {
  expect(shortName(`f${"<inner".repeat(20_000)}${">".repeat(20_000)}::g`)).toMatch(/^f(<inner)+<\.\.\.>+::g$/);
});
