import { readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";

const DESCRIPTOR = /^\/proc\/(\d+)(?:\/task\/\d+)?\/fd\/(\d+)$/;
/** As many as Linux follows. */
const MAX_LINKS = 40;

/** Where a path's symbolic links lead, whether or not a file is there. It stops at an entry of `/proc/PID/fd`. */
export function followLinks(path: string): string {
  let place = path;
  try {
    for (let count = 0; count < MAX_LINKS; count++) {
      const folder = realpathSync.native(dirname(place));
      place = resolve(folder, basename(place));
      if (DESCRIPTOR.test(place)) break;
      const target = readlinkSync(place);
      // Not normalized: `..` after a link leads to the parent of its target.
      place = target.startsWith("/") ? target : `${folder}/${target}`;
    }
  } catch {
    // This is no link. Any other fault shows when the place is used.
  }
  return place;
}

/** The open file that a path such as `/dev/stdout` or `/proc/1234/fd/3` stands for, and whether this process has it. */
export function descriptorAt(path: string): { fd: number; isOurs: boolean } | undefined {
  const [, pid, fd] = DESCRIPTOR.exec(followLinks(path)) ?? [];
  return fd === undefined ? undefined : { fd: Number(fd), isOurs: pid === readlinkSync("/proc/self") };
}
