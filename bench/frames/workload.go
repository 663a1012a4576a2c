package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

const chainFrames = 1 + encoder.DefaultRefreshAfter // a keyframe and its deltas

// workload is a trace, and a way to send it.
type workload struct {
	name     string
	wakes    []string
	typed    bool
	options  *pb.Options
	panes    bool // each wake has a pane of prose that the server has not seen
	reopen   bool // each wake is the first of a new stream
	resumed  bool // each wake resumes from a keyframe and 30 deltas
	compared bool // a merge patch does the same job, and is timed too
}

func loadWorkloads(paths []string) (workloads []*workload) {
	hasVariants := false
	for _, path := range paths {
		name, wakes := strings.TrimSuffix(filepath.Base(path), ".jsonl"), readWakes(path)
		workloads = append(workloads, &workload{name: name, wakes: wakes, compared: true})
		if !hasVariants && len(wakes) > chainFrames {
			workloads, hasVariants = append(workloads, variants(name, wakes)...), true
		}
		typed := strings.TrimSuffix(path, ".jsonl") + ".requests.jsonl"
		if _, err := os.Stat(typed); err == nil {
			workloads = append(workloads, &workload{name: name + ", typed", wakes: readWakes(typed), typed: true})
		}
	}
	return append(workloads, nearlyStill())
}

// nearlyStill is 1 MB of rows, in which one field moves at each wake. A lap is a keyframe and the deltas
// up to the next one.
func nearlyStill() *workload {
	w, rows := &workload{name: "still"}, make([]string, 11_000)
	row := func(i, qty int) string {
		return fmt.Sprintf(`{"id":"o%d","client":"c%d","instrument":"SPXW-%dC","qty":%d,"px":%d.25,"side":"buy"}`, i, i%300, 4000+i%900, qty, 1+i%70)
	}
	for i := range rows {
		rows[i] = row(i, 1+i%9)
	}
	for wake := range chainFrames {
		moved := wake * 353
		rows[moved] = row(moved, 10+wake)
		w.wakes = append(w.wakes, `{"orders":[`+strings.Join(rows, ",")+`]}`)
	}
	return w
}

// variants are the other things that users ask for. They are timed on the first trace that is long enough to resume.
func variants(name string, wakes []string) []*workload {
	return []*workload{
		{name: name + ", fields", wakes: wakes, options: &pb.Options{Encoding: pb.Encoding_ENCODING_FIELDS}},
		{name: name + ", o200k", wakes: wakes, options: &pb.Options{Tokenizer: pb.Tokenizer_TOKENIZER_O200K}},
		{name: name + ", keyframes", wakes: wakes, options: &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW}},
		{name: name + ", first frames", wakes: wakes, reopen: true},
		{name: name + ", checkpointed", wakes: wakes, options: &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_CHECKPOINTED}},
		{name: name + ", with cuts", wakes: wakes, options: &pb.Options{Omit: []string{"**.plan"}, Redact: []string{"**.basis"}, Round: map[string]uint32{"**": 1}}},
		{name: name + ", resumed", wakes: wakes, options: &pb.Options{Resume: true, RefreshAfter: new(uint32(0))}, resumed: true},
		{name: name + ", 1 KB pane", wakes: wakes, panes: true},
	}
}

// readWakes leaves typed requests as text too, so that each lap can disguise them.
func readWakes(path string) (wakes []string) {
	for _, value := range must(traces.ReadAll(path, false)) {
		wakes = append(wakes, value.GetStateJson())
	}
	return wakes
}

// lap returns the trace's requests with their digits and capitals swapped at random. A lap has the
// trace's shape and changes, but numbers and names that no memo has met.
func (w *workload) lap(random *rand.Rand) []*pb.FrameStreamRequest {
	disguise := newDisguise(random)
	requests := make([]*pb.FrameStreamRequest, len(w.wakes))
	for i, wake := range w.wakes {
		request := &pb.FrameStreamRequest{}
		if !w.typed {
			request.State = &pb.FrameStreamRequest_StateJson{StateJson: disguise.apply(wake)}
		} else {
			must(0, protojson.Unmarshal([]byte(disguise.apply(wake)), request))
		}
		if w.panes {
			request.Panes = []*pb.Pane{{Title: "news", Body: prose(random, 1000)}}
		}
		if i == 0 || w.reopen {
			request.Options = w.options
		}
		requests[i] = request
	}
	if w.resumed {
		return withTranscripts(requests)
	}
	return requests
}

// withTranscripts gives each request a keyframe and 30 deltas that its stream did not write, and drops
// those that come too early for that.
func withTranscripts(requests []*pb.FrameStreamRequest) (later []*pb.FrameStreamRequest) {
	for at := chainFrames; at < len(requests); at += 4 {
		var session kernelframe.Session
		requests[at].Transcript, requests[at].Options = &pb.Transcript{}, requests[0].GetOptions()
		for _, earlier := range requests[at-chainFrames : at] {
			frame := must(session.Next(context.Background(), kernelframe.Wake{State: earlier.GetStateJson()}))
			requests[at].Transcript.Frames = append(requests[at].Transcript.Frames, frame.Text)
		}
		later = append(later, requests[at])
	}
	return later
}

type disguise [256]byte

func newDisguise(random *rand.Rand) (d *disguise) {
	d = new(disguise)
	for c := range d {
		d[c] = byte(c)
	}
	// 0 and E stay, or a number might no longer be one.
	for _, class := range []string{"123456789", "ABCDFGHIJKLMNOPQRSTUVWXYZ"} {
		for i, j := range random.Perm(len(class)) {
			d[class[i]] = class[j]
		}
	}
	return d
}

func (d *disguise) apply(state string) string {
	text := []byte(state)
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] != '\\':
			text[i] = d[text[i]]
		case text[i+1] == 'u':
			i += len("u0000")
		default:
			i++
		}
	}
	return string(text)
}

// prose makes text from an endless vocabulary of invented words, a few common and most rare, as in
// any language. About one word in ten is new to a server that has read a hundred thousand.
func prose(random *rand.Rand, size int) string {
	const consonants, vowels = "tnshrdlcmwfgpb", "eaoiu"
	ranks := rand.NewZipf(random, 1.25, 2.7, 1<<40)
	var text []byte
	for len(text) < size {
		for rank := ranks.Uint64() + 1; rank > 0; rank /= uint64(len(consonants) * len(vowels)) {
			text = append(text, consonants[rank%uint64(len(consonants))], vowels[rank/uint64(len(consonants))%uint64(len(vowels))])
		}
		text = append(text, []string{".\n", ". ", ", ", " "}[min(random.IntN(24), 3)]...)
	}
	return string(text)
}
