import type { Progress } from "../library/options.js";
import { writeStderr } from "./messages.js";

/** In milliseconds. A short run shows nothing. */
const FIRST_SHOWN_AFTER = 1000;
const INTERVAL = 200;
const ERASE_LINE = "\r\x1b[K";

/** One line on a terminal, rewritten as a run goes on. */
export class ProgressLine {
  private readonly startedAt = performance.now();
  private nextAt = this.startedAt + FIRST_SHOWN_AFTER;
  private isShown = false;

  readonly update = (progress: Progress): void => {
    const now = performance.now();
    if (now < this.nextAt) return;
    this.nextAt = now + INTERVAL;
    this.isShown = true;
    writeStderr(ERASE_LINE + progressText(progress, (now - this.startedAt) / 1000));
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
