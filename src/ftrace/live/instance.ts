import { mkdirSync, readdirSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { exclusively } from "./lock.js";
import { identify, isAlive, type ProcessIdentity } from "./processes.js";
import { TraceFolder, tracefsError } from "./tracefs.js";

/**
 * The columns that function_graph must print. The kernel shares these options among all instances, so each run carries
 * their original values in its instance's name: a later run copies them from there, and the last to leave restores
 * them. That also works for a run that was killed.
 */
const SHARED_OPTIONS = ["abstime", "cpu", "duration", "proc", "tail"].map((name) => `options/funcgraph-${name}`);
const NAME = /^itrace-(\d+)-(\d+)-(\d+)-[\da-f]{8}(?:-([01]{5}))?$/;

/** A tracefs instance that belongs to a run of itrace, this one or another. */
export class Instance extends TraceFolder {
  private constructor(
    private readonly root: string,
    name: string,
    private readonly owner: ProcessIdentity,
    /** A digit for each shared option, if the run changes them. */
    private readonly originals: string | undefined,
  ) {
    super(join(root, "instances", name));
  }

  /** Removes the instances of dead runs, and makes one for this run. */
  static create(root: string, forGraph: boolean): Instance {
    return exclusively(root, () => {
      Instance.removeAbandoned(root);
      const owner = identify(process.pid);
      const originals = forGraph ? Instance.originalOptions(root) : undefined;
      const parts = ["itrace", owner.pid, owner.startTime, owner.namespace, crypto.randomUUID().slice(0, 8)];
      const instance = new Instance(root, [...parts, ...(originals ? [originals] : [])].join("-"), owner, originals);
      try {
        mkdirSync(instance.path);
      } catch (error) {
        throw tracefsError(`make an instance in ${root}`, error);
      }
      return instance;
    });
  }

  showGraphColumns(): void {
    for (const option of SHARED_OPTIONS) this.set(option, "1");
  }

  /** Its `trace_pipe` must be closed. */
  remove(): void {
    exclusively(this.root, () => this.dismantle());
  }

  private dismantle(): void {
    try {
      this.restoreSharedOptions();
    } finally {
      this.removeFolder();
    }
  }

  private restoreSharedOptions(): void {
    const { originals } = this;
    const needsThem = (other: Instance): boolean => other.path !== this.path && other.isLiveGraph();
    if (!originals || Instance.all(this.root).some(needsThem)) return;
    for (const [index, option] of SHARED_OPTIONS.entries()) if (this.has(option)) this.set(option, originals[index]);
  }

  private removeFolder(): void {
    try {
      rmdirSync(this.path);
    } catch (error) {
      throw tracefsError(`remove ${this.path}`, error);
    }
  }

  private isLiveGraph(): boolean {
    return this.originals !== undefined && isAlive(this.owner);
  }

  private static originalOptions(root: string): string | undefined {
    const top = new TraceFolder(root);
    if (!SHARED_OPTIONS.every((option) => top.has(option))) return undefined;
    const inherited = Instance.all(root).find((other) => other.isLiveGraph())?.originals;
    return inherited ?? SHARED_OPTIONS.map((option) => (top.read(option) === "1" ? "1" : "0")).join("");
  }

  private static removeAbandoned(root: string): void {
    for (const instance of Instance.all(root).filter(({ owner }) => !isAlive(owner))) {
      try {
        instance.dismantle();
      } catch {
        // Someone has one of its files open. It does not hinder this run, and the next one tries again.
      }
    }
  }

  private static all(root: string): Instance[] {
    try {
      return readdirSync(join(root, "instances")).flatMap((name) => {
        const match = NAME.exec(name);
        if (!match) return [];
        const [, pid, startTime, namespace, originals] = match;
        return [new Instance(root, name, { pid: Number(pid), startTime, namespace }, originals)];
      });
    } catch (error) {
      throw tracefsError(`list the instances in ${root}`, error);
    }
  }
}
