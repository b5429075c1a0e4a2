import { homedir } from "node:os";
import { dirname, join, normalize, posix } from "node:path";
import { unlessDamaged } from "../../base/errors.js";
import { type ImageName, isVdso } from "./image-name.js";

const DELETED = " (deleted)";
const DEBUG_ROOT = "/usr/lib/debug";

/** What `open` makes of the first path that gives anything. A damaged or unreadable file is passed over. */
export function firstUsable<T>(paths: readonly string[], open: (path: string) => T | undefined): T | undefined {
  for (const path of paths) {
    const found = unlessDamaged(() => open(path));
    if (found) return found;
  }
  return undefined;
}

/** The places where a recorded file and its debug information may be, best first. */
export class SearchPaths {
  private readonly caches: readonly string[];
  /** As in perf, the names under a symfs do not depend on what this machine happens to have cached. */
  private readonly debugCaches: readonly string[];

  /** What goes before an absolute path, if there is a symfs. */
  private readonly root: string | undefined;

  constructor(symfs: string | undefined, buildIdDir: string | undefined) {
    this.root = symfs ? normalize(symfs).replace(/\/$/, "") : undefined;
    const given = [...(buildIdDir ? [join(buildIdDir, ".")] : []), ...(symfs ? [join(symfs, ".debug")] : [])];
    this.caches = [...given, join(homedir(), ".debug")];
    this.debugCaches = symfs ? given : this.caches;
  }

  /** Entries of the build-id caches. In an old cache the entry is the file itself, not a folder. */
  cached({ path, buildId }: ImageName): string[] {
    return this.cacheEntries(buildId).flatMap((entry) => [`${entry}/${isVdso(path) ? "vdso" : "elf"}`, entry]);
  }

  recorded({ path, buildId }: ImageName): string[] {
    if (isVdso(path) && this.root !== undefined) return [`${this.root}/${path}`];
    if (!path.startsWith("/")) return [];
    // What lies where a deleted file was is another file, unless its build id proves otherwise.
    const paths = buildId && path.endsWith(DELETED) ? [path, path.slice(0, -DELETED.length)] : [path];
    return paths.map((it) => this.rooted(it));
  }

  /** Where the file that a `.gnu_debuglink` section names may be. */
  linked(path: string, link: string, foundAt: string): string[] {
    const folder = posix.dirname(posix.resolve(path));
    const recorded = path.startsWith("/") ? [folder, `${folder}/.debug`, DEBUG_ROOT + folder] : [];
    const beside = join(dirname(foundAt), posix.basename(link));
    return [...new Set([...recorded.map((it) => this.rooted(`${it}/${link}`)), beside])];
  }

  /** Where files with the symbols of a build may be: the caches, and the layouts of the distributions. */
  debugFiles(path: string, buildId: string): string[] {
    const cached = this.cacheEntries(buildId, this.debugCaches).flatMap((entry) => [
      `${entry}/elf`,
      `${entry}/debug`,
      `${entry}.debug`,
    ]);
    const byId = `${entryIn(DEBUG_ROOT, buildId)}.debug`;
    const byPath = [
      `${DEBUG_ROOT}${path}.debug`,
      DEBUG_ROOT + path,
      DEBUG_ROOT + path.replace(/^\/usr\//, "/"),
      `${posix.dirname(path)}/.debug/${posix.basename(path)}`,
      path,
    ];
    return [...cached, ...[byId, ...(path.startsWith("/") ? byPath : [])].map((it) => this.rooted(it))];
  }

  /** Where a file may be that debug information names: at that path on the recorded machine, or beside `namedBy`. */
  companions(path: string, namedBy: string): string[] {
    const folder = dirname(namedBy);
    return [path.startsWith("/") ? this.rooted(path) : join(folder, path), join(folder, posix.basename(path))];
  }

  /** Where distributions and `make install` put a kernel with its symbols. */
  vmlinuxFiles(buildId: string | undefined, release = ""): string[] {
    const byId = buildId ? [`${entryIn(DEBUG_ROOT, buildId)}.debug`] : [];
    const byRelease = [
      `/boot/vmlinux-${release}`,
      `/lib/modules/${release}/build/vmlinux`,
      `${DEBUG_ROOT}/boot/vmlinux-${release}`,
      `${DEBUG_ROOT}/boot/vmlinux-${release}.debug`,
      `${DEBUG_ROOT}/lib/modules/${release}/vmlinux`,
    ];
    const cached = this.cacheEntries(buildId).map((entry) => join(entry, "elf"));
    return [...cached, ...["/vmlinux", "/boot/vmlinux", ...byRelease, ...byId].map((it) => this.rooted(it))];
  }

  /** Where `perf buildid-cache --kcore` keeps its copies of a kernel's memory. */
  kcoreFolders(buildId: string | undefined): string[] {
    return buildId ? this.caches.map((cache) => join(cache, "[kernel.kcore]", buildId)) : [];
  }

  /** Resolving against "/" first keeps `..` from climbing out of the symfs. */
  rooted(path: string): string {
    if (this.root === undefined) return path;
    return this.root + posix.resolve("/", path);
  }

  cacheEntries(buildId: string | undefined, caches = this.caches): string[] {
    if (!buildId || !/^[0-9a-f]{4,}$/.test(buildId)) return [];
    // A 16-byte or 8-byte id is cached with or without its padding, depending on the version of perf.
    const unpadded = [32, 16].filter((digits) => /^0+$/.test(buildId.slice(digits))).map((it) => buildId.slice(0, it));
    return caches.flatMap((cache) => [buildId, ...unpadded].map((id) => entryIn(cache, id)));
  }
}

function entryIn(folder: string, buildId: string): string {
  return `${folder}/.build-id/${buildId.slice(0, 2)}/${buildId.slice(2)}`;
}
