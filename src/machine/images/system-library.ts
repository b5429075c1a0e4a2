const SYSTEM_LIBRARY = /^(\/usr)?\/lib(32|64|x32)?\/.*\.so(\.|$)|^\[/;

/** Whether a recorded path is that of code that came with the system, such as libc, the vdso or the kernel. */
export function isSystemLibrary(path: string): boolean {
  return SYSTEM_LIBRARY.test(path);
}
