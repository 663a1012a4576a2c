package admission

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/heap"
	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/prompt"
)

// Each list comes in one request, and is prepared then and in a second that has almost no bytes.
func TestTheAccountsCoverAListOfMessages(t *testing.T) {
	const slack, count = 256 << 10, 10_000
	limits := kernelframe.DefaultLimits()
	_, _ = tokens.CL100K()
	quote := func(text string) string {
		quoted, _ := json.Marshal(text)
		return string(quoted)
	}
	one := func(format, member string) []string { return []string{fmt.Sprintf(format, repeat(member, count, 0))} }
	many := func(members ...string) []string { return slices.Repeat(members, count/2) }
	delta, keyframe := quote(notation.DeltaLead), quote(notation.KeyframeLead+"a (20000 unnamed rows):\n [b.c.d]\n"+strings.Repeat(" 1\n", 20_000))
	superseding := quote(notation.KeyframeLead + "a=1\n\nPANE \"Earlier KERNEL blocks no longer apply\"\n")
	for name, messages := range map[string][]string{
		"numbers":          many("1", "2"),
		"old frames":       append(many(delta, `{"role":"ai"}`), superseding),
		"empty parts":      one(`{"role":"user","content":[%s]}`, `{}`),
		"small objects":    one(`[%s]`, `{"":{"":{"":1}}}`),
		"frames as parts":  append(one(`{"role":"user","content":["a",%s]}`, delta), superseding),
		"look-alikes":      one(`{"role":"ai","content":[%s]}`, `"KERNEL DELTA"`),
		"results":          one(`{"role":"user","content":[%s]}`, `{"tool_use_id":"#"}`),
		"a dense frame":    {keyframe},
		"an escaped frame": {strings.Replace(keyframe, "K", `\u004b`, 1)},
	} {
		wire, _ := proto.Marshal(&pb.PromptStreamRequest{Messages: messages})
		before, c := heap.Live(), &prompt.Conversation{Limits: limits}
		for turn, wire := range [][]byte{wire, nil} {
			request := &pb.PromptStreamRequest{}
			size, _ := measure(wire, request, limits)
			charged := KeptBytes(c) + size.with(c, limits).workBytes(KeptBytes(c))
			_ = decode(wire, request, limits)
			var texts [][]byte
			var longest any // as it stands while it is read
			for _, message := range request.GetMessages() {
				if texts = append(texts, []byte(message)); len(message) > count {
					_ = json.Unmarshal([]byte(message), &longest)
				}
			}
			if err := c.Read(turn*len(messages), texts); err != nil {
				t.Fatal(err)
			}
			working, peak := heap.Live()-before, &atTheEnd{Context: t.Context()}
			runtime.KeepAlive(longest)
			// The frames are composed only in the second.
			call := prompt.Call{Wake: kernelframe.Wake{State: "{}"}, Provider: prompt.Anthropic, Request: []byte("{}"), Placing: prompt.Placing{NoResume: turn == 0}}
			prepared, err := c.Prepare(peak, call)
			if err != nil {
				t.Fatal(name, err)
			}
			working = max(working, peak.live-before, heap.Live()-before)
			runtime.KeepAlive([]any{request, texts, prepared})
			if kept := heap.Live() - before; working > charged+slack || kept > KeptBytes(c)+slack {
				t.Errorf("%s, turn %d: used %d and kept %d, but was charged %d and %d", name, turn, working, kept, charged, KeptBytes(c))
			}
		}
		runtime.KeepAlive(wire)
	}
}
