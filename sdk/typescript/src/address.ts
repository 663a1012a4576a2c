import { experimental } from "@grpc/grpc-js";

import { InputError } from "./errors.js";

const LIST_SCHEME = "kernelframe-replicas";
const LOOPBACK = /^(unix:.*|(dns:(\/\/\/)?|ipv[46]:)?(localhost|127(\.\d+){3}|\[::1\])(:\d+)?)$/i;

/** Returns the gRPC target for `host:port`, several of those with commas between, or a target. */
export function targetOf(address: string): string {
  const replicas = typeof address === "string" ? replicasOf(address) : [""];
  const isList = replicas.length > 1 && !/^ipv[46]:/.test(address);
  if (replicas.some((replica) => !replica || /^https?:\/\//.test(replica) || (isList && !hostAndPort(replica)))) {
    throw new InputError("address", "must be host:port, or several of those with commas between");
  }
  return (isList ? `${LIST_SCHEME}:` : "") + replicas.join(",");
}

export function isLoopback(address: string): boolean {
  return replicasOf(address).every((replica) => LOOPBACK.test(replica));
}

function replicasOf(address: string): string[] {
  return address.split(",").map((replica) => replica.trim());
}

function hostAndPort(replica: string): { host: string; port: number } | undefined {
  const { host, port } = experimental.splitHostPort(replica) ?? {};
  return host && port ? { host, port } : undefined;
}

/** Resolves a fixed list of replicas. The list resolver in grpc-js takes only IP addresses. */
class ListResolver implements experimental.Resolver {
  #resolved = false;

  constructor(
    private readonly target: experimental.GrpcUri,
    private readonly listener: experimental.ResolverListener,
  ) {}

  static getDefaultAuthority({ path }: experimental.GrpcUri): string {
    return replicasOf(path)[0] ?? "";
  }

  updateResolution(): void {
    if (this.#resolved) return;
    this.#resolved = true;
    const endpoints = replicasOf(this.target.path)
      .flatMap((replica) => hostAndPort(replica) ?? [])
      .map((address) => ({ addresses: [address] }));
    process.nextTick(() => this.listener(experimental.statusOrFromValue(endpoints), {}, null, ""));
  }

  destroy(): void {
    this.#resolved = false;
  }
}

experimental.registerResolver(LIST_SCHEME, ListResolver);
