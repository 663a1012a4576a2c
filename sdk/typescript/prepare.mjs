// npm runs this when it installs from a clone or a git URL. It builds dist/ and, if Go is present, bin/.
import { execSync, spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
const run = (command, env) => execSync(command, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env } });

if (!existsSync("node_modules/typescript")) {
  // The flags undo what the outer npm passes down in the environment.
  run("npm ci --prefix . --global=false --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error");
}
rmSync("dist", { recursive: true, force: true });
run("node node_modules/typescript/bin/tsc --noEmitOnError");

rmSync("bin", { recursive: true, force: true });
if (spawnSync("go", ["version"]).error) {
  console.warn("Go was not found, so this package has no frame-server, and its clients need an address.");
} else {
  const thisMachine = { CGO_ENABLED: "0", GOOS: "", GOARCH: "" };
  run(
    'go -C ../.. build -trimpath -ldflags="-s -w" -o sdk/typescript/bin/ ./cmd/frame-server ./cmd/framectl',
    thisMachine,
  );
}
