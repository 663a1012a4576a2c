// The server and the mock provider of every test that neither harms them nor counts their streams.
import { after } from "node:test";

import { startProvider } from "./provider.mjs";
import { connect, Server } from "./server.mjs";

export const [server, mock] = await Promise.all([Server.start(), startProvider()]);
after(() => Promise.all([server.kill(), mock.stop()]));

export const newClient = (t, options) => connect(t, server.address, options);
