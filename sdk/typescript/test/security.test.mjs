import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { UnavailableError } from "kernelframe";

import { isLoopback } from "../dist/address.js";
import { connect, runToItsEnd, serve } from "./server.mjs";

const folder = mkdtempSync(join(tmpdir(), "kernelframe-"));
after(() => rmSync(folder, { recursive: true }));

/** Makes a self-signed certificate, which is its own authority. */
function certificate(name) {
  const [certFile, keyFile] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
  const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name} -addext subjectAltName=DNS:${name}`;
  execFileSync("openssl", [...args.split(" "), "-out", certFile, "-keyout", keyFile], { stdio: "pipe" });
  return { certFile, keyFile, cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile) };
}

const served = certificate("frames.test");
const caller = certificate("caller.test");
const TLS_FLAGS = ["--tls-cert", served.certFile, "--tls-key", served.keyFile];
const trusting = { ca: served.cert, serverName: "frames.test" };

const TOKEN = "0123456789abcdef0123456789abcdef";
const tokensFile = join(folder, "tokens");
writeFileSync(tokensFile, `desk ${TOKEN}\n`, { mode: 0o600 });

/** Asserts that a client gets no frame, for a reason that its error gives. */
async function assertFailsToConnect(client, reason) {
  for (let timeoutMs = 250; ; timeoutMs *= 2) {
    const error = await client.keyframe({}, { timeoutMs }).then(
      () => assert.fail("got a frame"),
      (error) => error,
    );
    assert.ok(error instanceof UnavailableError, error);
    // On a busy machine the deadline can come before the handshake fails.
    if (error.cause && !/did not answer/.test(error.message)) return assert.match(error.message, reason);
  }
}

test("TLS checks the server's certificate and name", async (t) => {
  const { server, client } = await serve(t, { tls: trusting }, ...TLS_FLAGS);
  assert.equal((await client.keyframe({})).reason, "open");
  const withTls = (tls) => connect(t, server.address, { tls });
  await assertFailsToConnect(withTls({ ...trusting, ca: caller.cert }), /self.signed certificate/);
  await assertFailsToConnect(withTls({ ...trusting, serverName: "other.test" }), /altnames/);

  const saved = `\uFEFF${served.cert.replaceAll("\n", "\r\n")}`;
  assert.equal((await withTls({ ...trusting, ca: saved }).keyframe({})).reason, "open");
  const body = "globalThis.kept = client.conversation(); console.log((await kept.frame({}, [])).seq);";
  assert.equal(await runToItsEnd(server.address, body, { tls: trusting }), "1\n");
});

test("mutual TLS", async (t) => {
  const tls = { ...trusting, cert: caller.cert, key: caller.key };
  const { server, client } = await serve(t, { tls }, ...TLS_FLAGS, "--tls-client-ca", caller.certFile);
  assert.equal((await client.keyframe({})).reason, "open");
  await assert.rejects(connect(t, server.address, { tls: trusting }).keyframe({}), { code: "UNAUTHENTICATED" });
});

test("a bearer token is sent, and a wrong one is refused at once", async (t) => {
  const token = `\uFEFF${TOKEN}\r\n`;
  const { server, client } = await serve(t, { tls: trusting, token }, ...TLS_FLAGS, "--tokens-file", tokensFile);
  assert.equal((await client.keyframe({})).reason, "open");
  for (const wrong of ["wrong", undefined]) {
    const refused = connect(t, server.address, { tls: trusting, token: wrong }).keyframe({});
    await assert.rejects(refused, { name: "RefusedError", code: "UNAUTHENTICATED" });
  }
});

test("a token goes in the clear only to loopback, unless that is allowed", async (t) => {
  const { client } = await serve(t, { token: TOKEN }, "--tokens-file", tokensFile);
  assert.equal((await client.keyframe({})).reason, "open");

  // These clients make no call, so they never connect.
  assert.throws(() => connect(t, "frames.invalid:1", { token: TOKEN }), { place: "token" });
  connect(t, "frames.invalid:1", { token: TOKEN, plaintextToken: true });
  const addresses = ["localhost:1,[::1]:1", "unix:frames", "127.0.0.1:1,frames.invalid:1", "127.0.0.1.invalid:1"];
  assert.deepEqual(addresses.map(isLoopback), [true, true, false, false]);
});
