import { describe } from "vitest";
import { stack, through } from "../scenario.js";

/** `lea HANDLER(%rip),%r11`, for a body of so many bytes. */
const tryOf = (size: number) => `bytes 4c 8d 1d ${size.toString(16).padStart(2, "0")} 00 00 00`;
const RAISE = "bytes 41 5b; bytes 41 ff e3";

describe("exceptions", () => {
  const code = `main: call M.f_1; syscall
    M.f_1: jmp *; .call: call M.f_1; ret; .try: ${tryOf(6)}; call M.f_1; ret; .handler: ret
      .throw: call caml_raise_exn; .raise: ${RAISE}
    caml_raise_exn: ret`;

  stack("a raise goes past frames of the function that are outside the try", {
    code,
    packets: through("main .try .call .throw .handler main+5"),
    expected: "main( M.f_1( M.f_1( M.f_1( caml_raise_exn( unwound) unwound) unwound) )",
  });

  stack("so does one that is inline, within the same function", {
    code,
    packets: through("main .try .call .raise .handler main+5"),
    expected: "main( M.f_1( M.f_1( M.f_1( unwound) unwound) )",
  });
});

describe("effects", () => {
  const runtime = `caml_runstack: call *; .done: jmp *   caml_perform: nop; jmp *   caml_reperform: jmp caml_perform+1
    caml_resume: jmp *   M.id_1: ret   M.raise_2: ${RAISE}   M.end_3: ret   M.pass_4: jmp caml_reperform`;

  stack("a handler runs on the stack of whoever started or resumed the fiber", {
    code: `main: call caml_runstack; call caml_resume; syscall   M.f_5: call caml_perform; ret   ${runtime}`,
    packets: through("main M.f_5 M.end_3 main+5 M.id_1 M.f_5+5 .done M.end_3 main+10"),
    expected: `main( caml_runstack( #1 caml_runstack( M.f_5( caml_perform( #0 tail) M.end_3( )
               caml_resume( #1 ) ) ) #0 tail) M.end_3( )`,
  });

  stack("discontinue raises in the fiber", {
    code: `main: call caml_runstack; call caml_resume; hlt
           M.f_5: ${tryOf(6)}; call caml_perform; ret; .handler: syscall   ${runtime}`,
    packets: through("main M.f_5 M.end_3 main+5 M.raise_2 .handler"),
    expected:
      "main( caml_runstack( #1 caml_runstack( M.f_5( caml_perform( #0 tail) M.end_3( ) caml_resume( #1 unwound)",
  });

  stack("a fiber that passed an effect on is resumed with the one that performed it", {
    code: `main: call caml_runstack; call caml_resume; syscall   M.outer_5: call caml_runstack; ret
           M.inner_6: call caml_perform; ret   ${runtime}`,
    packets: through(`main M.outer_5 M.inner_6 M.pass_4 M.end_3 main+5
                      M.id_1 M.inner_6+5 .done M.end_3 M.outer_5+5 .done M.end_3 main+10`),
    expected: `main( caml_runstack( #1 caml_runstack( M.outer_5( caml_runstack( #2 caml_runstack( M.inner_6( caml_perform(
               #1 tail) M.pass_4( tail) caml_reperform( #0 tail) M.end_3( )
               caml_resume( #2 ) ) ) #1 tail) M.end_3( ) ) ) #0 tail) M.end_3( )`,
  });
});
