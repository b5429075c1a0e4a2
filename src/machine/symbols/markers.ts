// Labels that mark where a stretch of code begins or ends, and so share an address with some function.

const OCAML_MARKER = /^caml\w+(__|[.$])code_(begin|end)$/;
const KERNEL_MARKER =
  /^(_[se]?text|_[se]inittext|__\w+_(text|thunk)_(start|end)|__\w+_thunk_array|__(start|stop)_\w+)$/;

/** OCaml puts these around each module. They are never shown in place of a function. */
export function isOcamlMarker(rawName: string): boolean {
  return OCAML_MARKER.test(rawName);
}

/** A sample shows one of the kernel's where perf does, but no function is named for it. */
export function isMarker(rawName: string): boolean {
  return KERNEL_MARKER.test(rawName) || isOcamlMarker(rawName);
}
