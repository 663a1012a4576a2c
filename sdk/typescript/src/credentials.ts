import type { Socket } from "node:net";

import { ChannelCredentials, type experimental } from "@grpc/grpc-js";

const KEEPALIVE_MS = 15_000;

/**
 * Credentials whose connections never keep the process alive. grpc-js holds the event loop while any
 * stream is open, and has no option against it; the credentials are its one hook that sees the socket.
 */
export class BackgroundCredentials extends ChannelCredentials {
  /** @param needed Resolves while a call is in flight. An attempt to connect holds the event loop too, so none starts without one. */
  constructor(
    private readonly inner: ChannelCredentials,
    private readonly needed: () => Promise<void>,
  ) {
    super();
  }

  override _isSecure(): boolean {
    return this.inner._isSecure();
  }

  override _equals(other: ChannelCredentials): boolean {
    return other === this;
  }

  override _createSecureConnector(
    ...args: Parameters<ChannelCredentials["_createSecureConnector"]>
  ): experimental.SecureConnector {
    const connector = this.inner._createSecureConnector(...args);
    return {
      waitForReady: () => this.needed().then(() => connector.waitForReady()),
      connect: async (socket) => {
        const connected = await connector.connect(unrefForGood(socket.setKeepAlive(true, KEEPALIVE_MS)));
        unrefForGood(connected.socket);
        return connected;
      },
      getCallCredentials: () => connector.getCallCredentials(),
      destroy: () => {
        connector.destroy();
      },
    };
  }
}

function unrefForGood(socket: Socket): Socket {
  socket.ref = () => socket;
  return socket.unref();
}
