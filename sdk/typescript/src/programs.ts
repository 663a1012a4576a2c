import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

export const HOW_TO_GET_PROGRAMS = "install it again with Go on the path, or install the tarball from `make dist`";

/** Returns the path of a program that the package carries, if it does. */
export function findProgram(name: "frame-server" | "framectl"): string | undefined {
  const entry = findPackageEntry();
  const path = entry && join(entry, "../../bin", process.platform === "win32" ? `${name}.exe` : name);
  return path && existsSync(path) ? path : undefined;
}

/** Asks Node where the package is, since a bundler moves this file and may leave it no `__filename`. */
function findPackageEntry(): string | undefined {
  for (const importer of [typeof __filename === "string" ? __filename : undefined, process.argv[1]]) {
    try {
      if (importer) return createRequire(realpathSync(importer)).resolve("kernelframe");
    } catch {
      // The package is not installed within that file's reach.
    }
  }
  return undefined;
}
