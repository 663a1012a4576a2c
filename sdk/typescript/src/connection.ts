import { ChannelCredentials, type ChannelOptions, Client, Metadata } from "@grpc/grpc-js";

import { isLoopback, targetOf } from "./address.js";
import { BackgroundCredentials } from "./credentials.js";
import { type CallOptions, checkMilliseconds, Deadline } from "./deadline.js";
import { ClosedError, InputError } from "./errors.js";
import type { ClientOptions, TlsOptions } from "./options.js";
import { startCall, Stream } from "./stream.js";

const CHANNEL_OPTIONS: ChannelOptions = {
  "grpc.service_config": JSON.stringify({ loadBalancingConfig: [{ round_robin: {} }] }),
  "grpc.service_config_disable_resolution": 1,
  "grpc.dns_min_time_between_resolutions_ms": 1000,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  "grpc.keepalive_time_ms": 20_000,
  "grpc.keepalive_timeout_ms": 10_000,
  // The server bounds its responses, by limits that its operator may raise.
  "grpc.max_receive_message_length": -1,
  // A request is retried here, on a new stream.
  "grpc.enable_retries": 0,
  "grpc.enable_channelz": 0,
  "grpc.use_local_subchannel_pool": 1,
};

/** The channel that all of a client's streams share, and the calls in flight on it. */
export class Connection {
  readonly #channel: Client;
  readonly #metadata = new Metadata();
  readonly #timeoutMs: number;
  readonly #streams = new Set<Stream>();
  readonly #calls = new Set<Deadline>();
  readonly #waitingToConnect: (() => void)[] = [];
  #closed = false;

  constructor(address: string, { tls, token, plaintextToken, timeoutMs = 10_000 }: ClientOptions) {
    const target = targetOf(address);
    this.#timeoutMs = checkMilliseconds("timeoutMs", timeoutMs);
    if (token !== undefined) {
      // Checked here because grpc-js would quote a bad token in its error.
      if (!/^[!-~]+$/.test(token.trim())) throw new InputError("token", "must be printable ASCII with no spaces");
      if (!tls && !plaintextToken && !isLoopback(address)) {
        throw new InputError("token", "would cross the network in the clear; set tls, or plaintextToken to allow it");
      }
      this.#metadata.set("authorization", `Bearer ${token.trim()}`);
    }
    const settings = tls === true ? {} : tls;
    const credentials = new BackgroundCredentials(credentialsFor(settings), () => this.#needed());
    const serverName = settings ? settings.serverName : undefined;
    this.#channel = new Client(target, credentials, {
      ...CHANNEL_OPTIONS,
      ...(serverName && { "grpc.ssl_target_name_override": serverName, "grpc.default_authority": serverName }),
    });
  }

  /** Starts a call, which `finish` must end. */
  begin({ timeoutMs = this.#timeoutMs, signal }: CallOptions): Deadline {
    if (this.#closed) throw new ClosedError();
    const deadline = new Deadline(timeoutMs, signal);
    this.#calls.add(deadline);
    while (this.#waitingToConnect.length > 0) this.#waitingToConnect.pop()?.();
    return deadline;
  }

  finish(deadline: Deadline): void {
    deadline.release();
    this.#calls.delete(deadline);
  }

  openStream(): Promise<Stream> {
    return new Promise((resolve, reject) => {
      // grpc-js keeps the stack from which a stream was started, and so would keep its conversation from being collected.
      process.nextTick(() => {
        if (this.#closed) {
          reject(new ClosedError());
          return;
        }
        const call = startCall(this.#channel, this.#metadata.clone());
        const stream: Stream = new Stream(call, () => this.#streams.delete(stream));
        this.#streams.add(stream);
        resolve(stream);
      });
    });
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    for (const call of this.#calls) call.end(new ClosedError());
    for (const stream of this.#streams) stream.close();
    this.#channel.close();
  }

  #needed(): Promise<void> {
    return this.#calls.size > 0 ? Promise.resolve() : new Promise((resolve) => this.#waitingToConnect.push(resolve));
  }
}

function credentialsFor(tls: TlsOptions | false | undefined): ChannelCredentials {
  if (!tls) return ChannelCredentials.createInsecure();
  const pem = (name: "ca" | "key" | "cert") => {
    const value = tls[name];
    if (value === undefined) return null;
    const bytes = Buffer.from(value);
    if (!bytes.includes("-----BEGIN ")) throw new InputError(`tls.${name}`, "must be the contents of a PEM file");
    return bytes;
  };
  return ChannelCredentials.createSsl(pem("ca"), pem("key"), pem("cert"));
}
