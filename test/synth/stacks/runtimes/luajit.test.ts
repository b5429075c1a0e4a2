import { stack, through } from "../scenario.js";

const interpreter = `main: call lj_vm_call; syscall   lj_vm_call: call *; ret   callback: call lj_vm_call; ret
  lj_vm_unwind_ff_eh: ret`;

// The lookups are for the unwinder itself, and twice each for `fail`, `lj_vm_call`, `callback` and `lj_vm_call`.
const lookups = Array(9).fill("_Unwind_Find_FDE");

stack("an error lands in the frame at which libgcc's unwinder stopped", {
  code: `${interpreter}   fail: call _Unwind_RaiseException; hlt   _Unwind_Find_FDE: ret
         _Unwind_RaiseException: ${lookups.map((name) => `call ${name};`).join(" ")} jmp *`,
  packets: (p) =>
    p.psb("main").tip("callback").tip("fail").tnt("TTTTT").tnt("TTTT").tip("lj_vm_unwind_ff_eh").tip("main+5").pgd(),
  expected: `main( lj_vm_call( callback( lj_vm_call( fail( _Unwind_RaiseException( ${lookups.join("( ) ")}( )
             unwound) unwound) unwound) unwound) tail) lj_vm_unwind_ff_eh( )`,
});

stack("with another unwinder it lands in the interpreter's innermost frame, as a guess", {
  code: `${interpreter}   fail: call unwind; hlt   unwind: jmp *`,
  packets: through("main callback fail lj_vm_unwind_ff_eh callback+5"),
  expected:
    "main( lj_vm_call( callback( lj_vm_call( fail( unwind( tail) lj_vm_unwind_ff_eh( unwound) unwound) tail) lj_vm_unwind_ff_eh?( )",
});
