import { ChannelCredentials, type ChannelOptions, Client, connectivityState, Metadata } from "@grpc/grpc-js";

import { isLoopback, targetOf } from "./address.js";
import { BackgroundCredentials } from "./credentials.js";
import { type CallOptions, checkMilliseconds, Deadline } from "./deadline.js";
import { ClosedError, InputError } from "./errors.js";
import type { ClientOptions, Options, TlsOptions } from "./options.js";
import { privateTarget, startPrivateServer } from "./private-server.js";
import { Stream } from "./stream.js";

const MIN_REDIAL_GAP_MS = 2000;

// Keepalive pings stay off: grpc-js cannot ping a connection that the server is retiring (GOAWAY), and
// would end its streams. TCP keepalive and `redialAfterSilence` find dead connections instead.
const CHANNEL_OPTIONS: ChannelOptions = {
  "grpc.service_config": JSON.stringify({ loadBalancingConfig: [{ round_robin: {} }] }),
  "grpc.service_config_disable_resolution": 1,
  "grpc.dns_min_time_between_resolutions_ms": 1000,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  // The server bounds its responses, by limits that its operator may raise.
  "grpc.max_receive_message_length": -1,
  // A conversation does its own retries, on a new stream.
  "grpc.enable_retries": 0,
  "grpc.enable_channelz": 0,
  "grpc.use_local_subchannel_pool": 1,
};

/** The channel that all of a client's streams share, and the calls in flight on it. */
export class Connection {
  readonly #dial: (target: string) => Client;
  readonly #isPrivate: boolean;
  /** With no address, these are unset until the first stream, and change whenever the server is started again. */
  #target = "";
  #channel: Client | undefined;
  #redialledAt = -Infinity;
  readonly #metadata = new Metadata();
  readonly #timeoutMs: number;
  readonly #streams = new Set<Stream>();
  readonly #calls = new Set<Deadline>();
  readonly #waitingToConnect: (() => void)[] = [];
  #closed = false;
  #shut = false;

  constructor(address: string | undefined, { tls, token, plaintextToken, timeoutMs = 10_000 }: ClientOptions) {
    if (address !== undefined) this.#target = targetOf(address);
    else if (tls || token !== undefined) throw new InputError("address", "is needed with tls or a token");
    const isLocal = address === undefined || isLoopback(address);
    this.#timeoutMs = checkMilliseconds("timeoutMs", timeoutMs);
    if (token !== undefined) {
      // Checked here because grpc-js would quote a bad token in its error.
      if (!/^[!-~]+$/.test(token.trim())) throw new InputError("token", "must be printable ASCII with no spaces");
      if (!tls && !plaintextToken && !isLocal) {
        throw new InputError("token", "would cross the network in the clear; set tls, or plaintextToken to allow it");
      }
      this.#metadata.set("authorization", `Bearer ${token.trim()}`);
    }
    const settings = tls === true ? {} : tls;
    const credentials = new BackgroundCredentials(credentialsFor(settings), () => this.#needed());
    const serverName = settings ? settings.serverName : undefined;
    this.#dial = (target) =>
      new Client(target, credentials, {
        ...CHANNEL_OPTIONS,
        // grpc-js would send even loopback to the proxy in http_proxy, token and all.
        ...(isLocal && { "grpc.enable_http_proxy": 0 }),
        ...(serverName && { "grpc.ssl_target_name_override": serverName, "grpc.default_authority": serverName }),
      });
    this.#isPrivate = address === undefined;
    if (this.#isPrivate) startPrivateServer();
    else this.#channel = this.#dial(this.#target);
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

  async openStream(options: Options, deadline: Deadline): Promise<Stream> {
    const target = this.#isPrivate
      ? await deadline.wait<string>((resolve, reject) => void privateTarget().then(resolve, reject))
      : this.#target;
    // grpc-js keeps the stack trace of a stream's start. On a fresh stack, that does not keep the conversation alive.
    return new Promise((resolve, reject) => {
      process.nextTick(() => {
        if (this.#shut) reject(new ClosedError());
        else resolve(this.#startStream(target, options));
      });
    });
  }

  /**
   * Moves new streams to a new channel after a replica fails to answer. The old channel's balancer would
   * keep choosing the hung replica, whereas a new connection to it never becomes ready.
   */
  redialAfterSilence({ channel }: Stream): void {
    if (channel !== this.#channel || performance.now() - this.#redialledAt < MIN_REDIAL_GAP_MS) return;
    if (this.#closed || channel.getChannel().getConnectivityState(false) !== connectivityState.READY) return;
    this.#redialledAt = performance.now();
    this.#redial(this.#target);
  }

  /** Ends the calls in flight, and refuses all later ones but that which `lastCall` starts at once. */
  close(lastCall: () => Promise<unknown> | undefined): void {
    if (this.#closed) return;
    for (const call of this.#calls) call.end(new ClosedError());
    const last = lastCall();
    this.#closed = true;
    const shut = () => {
      this.#shut = true;
      for (const stream of this.#streams) stream.close();
      this.#channel?.close();
    };
    if (last) last.then(shut, shut);
    else shut();
  }

  #startStream(target: string, options: Options): Stream {
    const channel = this.#channel && target === this.#target ? this.#channel : this.#redial(target);
    const stream: Stream = new Stream(channel, this.#metadata.clone(), options, () => this.#streams.delete(stream));
    this.#streams.add(stream);
    return stream;
  }

  #redial(target: string): Client {
    this.#channel?.close();
    this.#target = target;
    return (this.#channel = this.#dial(target));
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
