/** Certificates and keys, each as the contents of a PEM file. */
export interface TlsOptions {
  /** The authorities to trust. Unset: Node's own. */
  ca?: string | Uint8Array | undefined;
  /** The client's certificate, for mutual TLS. */
  cert?: string | Uint8Array | undefined;
  /** That certificate's private key. */
  key?: string | Uint8Array | undefined;
  /** The name to expect in the server's certificate, if it is not the address's. */
  serverName?: string | undefined;
}

export interface ClientOptions {
  /** Turns TLS on. */
  tls?: boolean | TlsOptions | undefined;
  /** The bearer token. Beyond loopback it needs `tls` or `plaintextToken`. */
  token?: string | undefined;
  /** Allows the token to be sent without TLS, as inside a service mesh. */
  plaintextToken?: boolean | undefined;
  /** The deadline of a call that sets none. Unset: 10 seconds. */
  timeoutMs?: number | undefined;
  /** How many conversations `conversation(id)` keeps. Unset: 256. */
  poolSize?: number | undefined;
  /** How long a pooled conversation may be idle before its stream is closed. Unset: 10 minutes. */
  idleMs?: number | undefined;
  /** Takes the warnings, each of which is given once. Unset: `process.emitWarning`. */
  onWarning?: ((message: string) => void) | undefined;
}
