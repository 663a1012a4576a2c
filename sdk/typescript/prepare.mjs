// npm runs this when it installs from a clone or a git URL. It builds dist/ and, if Go is present, bin/.
import { execSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { fileURLToPath } from "node:url";

const FOR_BUILDING = ["typescript", "@types/node", "ai"];

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
const run = (command, env) => execSync(command, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env } });

if (!fs.existsSync("node_modules/typescript")) {
  // Most of the development packages are for the tests. Install the rest, at their locked versions.
  const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"));
  const devDependencies = Object.fromEntries(FOR_BUILDING.map((name) => [name, manifest.devDependencies[name]]));
  fs.mkdirSync("build/tools", { recursive: true });
  fs.writeFileSync("build/tools/package.json", JSON.stringify({ ...manifest, scripts: {}, devDependencies }));
  fs.copyFileSync("package-lock.json", "build/tools/package-lock.json");
  // The flags undo what the outer npm passes down in the environment.
  run(
    "npm install --prefix build/tools --global=false --include=dev --prefer-offline --ignore-scripts --no-audit --no-fund --loglevel=error",
  );
  // Without this file, make knows that the packages for the tests are still to be installed.
  fs.rmSync("build/tools/node_modules/.package-lock.json", { force: true });
  fs.rmSync("node_modules", { recursive: true, force: true });
  fs.renameSync("build/tools/node_modules", "node_modules");
}

// npm runs this twice for a git URL, so what is up to date is not compiled again.
const changedAt = (path) => fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const sources = ["tsconfig.json", "src", ...fs.readdirSync("src", { recursive: true }).map((name) => `src/${name}`)];
if (sources.some((path) => changedAt(path) >= changedAt("dist/index.js"))) {
  fs.rmSync("dist", { recursive: true, force: true });
  run("node node_modules/typescript/bin/tsc --noEmitOnError");
}

fs.rmSync("bin", { recursive: true, force: true });
if (spawnSync("go", ["version"]).error) {
  console.warn("Go was not found, so this package has no frame-server, and its clients need an address.");
} else {
  const thisMachine = { CGO_ENABLED: "0", GOOS: "", GOARCH: "" };
  run(
    'go -C ../.. build -trimpath -ldflags="-s -w" -o sdk/typescript/bin/ ./cmd/frame-server ./cmd/framectl',
    thisMachine,
  );
}
