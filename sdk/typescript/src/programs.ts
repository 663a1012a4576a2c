import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

export const HOW_TO_GET_PROGRAMS = "install it again with Go on the path, or install the tarball from `make dist`";

const SERVER = process.platform === "win32" ? "../bin/frame-server.exe" : "../bin/frame-server";

/** Returns the path of the package's frame-server, if it has one. */
export function findServer(): string | undefined {
  // Next.js copies to its standalone output the files whose paths it can read off the source, as it can this one.
  const beside = typeof __dirname === "string" ? join(__dirname, SERVER) : undefined;
  return [beside, fromBundle()].find((path) => path && existsSync(path));
}

/** A bundler moves this file, so Node is asked where the package is. */
function fromBundle(): string | undefined {
  for (const importer of [typeof __filename === "string" ? __filename : undefined, process.argv[1]]) {
    try {
      if (importer) return join(createRequire(realpathSync(importer)).resolve("kernelframe"), "..", SERVER);
    } catch {
      // The package is not installed within that file's reach.
    }
  }
  return undefined;
}
