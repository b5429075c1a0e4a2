import { isatty } from "node:tty";
import type { Progress } from "../../library/options.js";
import { STDOUT } from "../flags/input.js";
import { writeStderr } from "./messages.js";

/** In seconds. A short run shows nothing. */
const FIRST_SHOWN_AFTER = 1;
const INTERVAL = 0.2;
const ERASE_LINE = "\r\x1b[K";
const STDERR = 2;

/** One line on a terminal, rewritten as a run goes on. */
export class ProgressLine {
  private readonly startedAt = process.uptime();
  private nextAt = this.startedAt + FIRST_SHOWN_AFTER;
  private isWanted: boolean | undefined;
  private isShown = false;

  constructor(private readonly writesToStdout: boolean) {}

  readonly update = (progress: Progress): void => {
    const now = process.uptime();
    if (now < this.nextAt) return;
    this.nextAt = now + INTERVAL;
    // Text that scrolls by on the same terminal shows progress by itself.
    this.isWanted ??= isatty(STDERR) && !(this.writesToStdout && isatty(STDOUT));
    if (!this.isWanted) return;
    this.isShown = true;
    writeStderr(ERASE_LINE + progressText(progress, now - this.startedAt));
  };

  erase(): void {
    if (this.isShown) writeStderr(ERASE_LINE);
    this.isShown = false;
  }
}

function progressText({ doneBytes, totalBytes }: Progress, seconds: number): string {
  const share = totalBytes === 0 ? 1 : doneBytes / totalBytes;
  const left = Math.ceil(share > 0 ? (seconds * (1 - share)) / share : 0);
  const clock = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  return `itrace: ${Math.floor(100 * share)}%, ${(doneBytes / 1e6 / seconds).toFixed(1)} MB/s, ${clock} left`;
}
