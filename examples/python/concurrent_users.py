"""Many conversations on one connection, with asyncio and the typed kernel.

python concurrent_users.py [ADDR]
"""

import asyncio
import sys

import kernelframe
from kernelframe.gen.kernel_pb2 import Budget, Kernel, Resting


async def serve(client: kernelframe.AsyncClient, user: str) -> None:
    messages: list[str] = []
    for wakes_left in (12, 11):
        kernel = Kernel(budget=Budget(remaining_r=0.85, wakes_left=wakes_left), resting=Resting())
        news = kernelframe.Pane("News", "Fed holds rates.", restates=[kernelframe.anchor("budget", "remaining_R")])
        frame = await client.conversation(user).append(kernel, messages, panes=[news])
        print(f"--- {'delta' if frame.is_delta else 'keyframe'} for {user}\n{frame.text}")


async def main() -> None:
    async with kernelframe.AsyncClient(sys.argv[1] if sys.argv[1:] else None) as client:
        await asyncio.gather(serve(client, "user-1"), serve(client, "user-2"))


asyncio.run(main())
