"""With no frame, skip the model: it would act on the last state that it saw.

python service_down.py [ADDR]    # give the address of a frame-server, and stop and start that while this runs
"""

import sys
import time

import kernelframe

with kernelframe.Client(sys.argv[1] if sys.argv[1:] else None, timeout=2) as client:
    conversation = client.conversation()
    messages: list[str] = []
    print("Press Enter for a turn, or Ctrl-D to stop.", flush=True)

    for turn, _ in enumerate(sys.stdin, start=1):
        state = {"turn": turn, "read_at": int(time.time()), "limits": {"max_qty": 20, "flat_by": "15:55"}}
        try:
            frame = conversation.append(state, messages)
        except kernelframe.UnavailableError as error:
            # The messages are unchanged. Do here only what is safe without a model, such as cancelling orders.
            print(f"turn {turn}: skipped ({error})", flush=True)
            continue
        print(f"turn {turn}: {'delta' if frame.is_delta else 'keyframe'}", flush=True)
        messages.append("Holding.")  # your model call goes here
