/** A mapped file as the recording names it. */
export interface ImageName {
  /** A path, or a name such as `[vdso]` or `//anon`. */
  readonly path: string;
  /** In hex. */
  readonly buildId?: string;
}

/** perf.data has room for 20 bytes of a build id. */
const RECORDED_ID_DIGITS = 40;
const ANONYMOUS = /^(\/\/anon|\/dev\/zero|\/anon_hugepage|\/SYSV|\[stack|\[heap\])/;

/** perf writes zeros for a file that has no build id. */
export function statedBuildId(recorded = ""): string | undefined {
  return /^0*$/.test(recorded) ? undefined : recorded.toLowerCase();
}

/** Whether a file's id is the recorded one, which may be cut to 20 bytes or padded to them with zeros. */
export function isSameBuildId(recorded: string, found: string | undefined): boolean {
  if (found === undefined) return false;
  return recorded === found || recorded === found.slice(0, RECORDED_ID_DIGITS).padEnd(RECORDED_ID_DIGITS, "0");
}

export function isVdso(path: string): boolean {
  return /^\[vdso(32|x32)?\]$/.test(path);
}

export function isAnonymous(path: string): boolean {
  return ANONYMOUS.test(path);
}

/** Whether what is mapped under this name outlasts the process. A memfd has a name of its own, but does not. */
export function isFile(path: string): boolean {
  return !isAnonymous(path) && !path.startsWith("/memfd:");
}
