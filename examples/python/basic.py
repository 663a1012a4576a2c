"""Frames for a few turns, and what happens when the history is summarised.

python basic.py [ADDR]
"""

import sys
from dataclasses import dataclass
from decimal import Decimal

import kernelframe


@dataclass
class Position:
    symbol: str
    qty: int
    mark: Decimal


book = [Position("AAPL", 40, Decimal("231.10")), Position("BRK.B", -5, Decimal("498.25"))]

with kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
    conversation = client.conversation()
    messages = [{"role": "system", "content": f"You run a trading desk.\n\n{client.legend()}"}]

    for turn in range(4):
        book[0].mark += Decimal("0.05")
        if turn == 2:
            messages[1:] = [{"role": "user", "content": "Summary: nothing has been traded."}]

        frame = conversation.append({"positions": book, "margin": kernelframe.UNKNOWN}, messages)
        print(f"--- {'delta' if frame.is_delta else f'keyframe ({frame.reason})'}\n{frame.text}")

        conversation.check(messages)
        messages.append({"role": "assistant", "content": "Holding."})  # your model call goes here
