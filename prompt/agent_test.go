package prompt_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

// route is one way to a model.
type route struct {
	provider prompt.Provider
	model    string
	real     string // the model behind an alias
	host     string
	fields   object // of each request
	keeps    string // the field by which the provider keeps the history
	placing  prompt.Placing

	thinks  bool // only when asked, and then it is
	forgets bool // a user message erases its reasoning, and no switch is safe to set
	strict  bool // it refuses user text after a tool's result
}

func (r route) String() string {
	name := fmt.Sprint(r.provider, " ", r.model, " ", r.real, " ", r.keeps, " ", strings.Join(slices.Sorted(maps.Keys(r.fields)), " "))
	if r.placing.AllowSystem {
		name += " system"
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(name, "/", " ")), " ")
}

// life is how long a Conversation lasts.
type life string

const (
	lasting   life = "lasting"
	remembers life = "a new conversation with the memory"
	amnesiac  life = "a new process"
)

// thread is all that an agent stores between turns.
type thread struct {
	messages []jsontext.Value
	previous string   // the id under which the provider has the earlier messages
	calls    []string // that have no result yet
	pending  bool     // a server tool has none
}

// agent talks to the strict mock, and holds every request to what prepare promises.
type agent struct {
	route
	thread
	t       testing.TB
	server  *mockprovider.Server
	mock    *mockprovider.Session
	life    life
	options kernelframe.Options
	c       *prompt.Conversation
	now     time.Time

	system         string
	hasServerTool  bool
	state          func(version int) string
	version, shown int  // of the state: now, and in the last request
	replyAt        int  // the index of the last reply
	mayLose        bool // reasoning, in this tool loop
	mayLeaveOut    bool // thinking
	panes          []kernelframe.Pane
	causes         []string // of all warnings
	story          []string
}

func newAgent(t testing.TB, r route, policy kernelframe.Policy, life life) *agent {
	server := mockprovider.New()
	a := &agent{t: t, server: server, mock: server.Session(""), life: life, options: kernelframe.Options{Policy: policy}, system: "Trade.", state: desk, shown: -1}
	a.now, a.c = time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC), &prompt.Conversation{Options: a.options}
	a.take(r)
	return a
}

// take sends the next requests by a route.
func (a *agent) take(r route) {
	a.route = r
	a.mock.Configure(mockprovider.Settings{Host: r.host, Aliases: map[string]string{r.model: r.real}, LeanLog: true})
}

// desk is a state of which little moves, and some of that moves back.
func desk(version int) string {
	return fmt.Sprintf(`{"budget":{"left":%d},"desk":{"name":"rates and index options","venue":"Chicago","currency":"USD","limit":250000,`+
		`"open":true,"rules":"hedge within the hour, and never sell what is not borrowed"},"pos":{"qty":%d,"price":101.25}}`, 900-version/2, 5+version%2)
}

func (a *agent) add(messages ...any) {
	a.messages = slices.Clip(a.messages) // earlier threads share it
	for _, m := range messages {
		a.messages = append(a.messages, toJSON(m))
	}
}

func (a *agent) say(words string) {
	a.add(says(a.provider, "user", words))
	a.mayLose = false
}

// answer gives the open calls their results.
func (a *agent) answer(text, words string) {
	if a.calls != nil {
		a.add(results(a.provider, a.calls, text, words)...)
	}
}

func (a *agent) wait(d time.Duration) {
	a.now = a.now.Add(d)
	a.mock.Advance(d)
}

func (a *agent) request() (body []byte, path string) {
	fields, path := fieldsOf(a.provider, a.model, a.system, a.hasServerTool)
	maps.Copy(fields, a.fields)
	messages := a.messages
	switch {
	case a.provider == prompt.OpenAIChat:
		messages = append([]jsontext.Value{toJSON(says(a.provider, "system", a.system))}, messages...)
	case a.keeps == "thread" && a.previous == "":
		fields["thread"] = object{"type": "create"}
	case a.keeps == "thread":
		fields["thread"] = object{"type": "continue", "previous_message_id": a.previous}
		delete(fields, "system")
		delete(fields, "tools")
	case a.keeps == "conversation":
		a.previous = cmp.Or(a.previous, fmt.Sprint("conv_", a.now.Unix()))
		fallthrough
	case a.previous != "":
		fields[a.keeps] = a.previous
	}
	fields[a.provider.History()] = messages
	return toJSON(fields), path
}

// exchange is one request, as it was prepared and as the provider took it.
type exchange struct {
	*prompt.Turn
	mockprovider.Entry
	refusal *prompt.Refusal
}

func (e exchange) sent(path ...any) any { return dig(fromJSON[any](e.Body), path...) }

func (a *agent) fatalf(format string, values ...any) {
	a.t.Helper()
	body, _ := a.request()
	a.t.Fatalf("%s\nafter %s\nwith %s", fmt.Sprintf(format, values...), strings.Join(a.story, "; "), body[max(0, len(body)-2500):])
}

// call takes one turn. Where the frame has no place, it checks that the provider has none, and goes on with stale state.
func (a *agent) call(reply mockprovider.Reply) (e exchange) {
	a.t.Helper()
	a.wait(10 * time.Second)
	if a.life != lasting {
		next := &prompt.Conversation{Options: a.options}
		if a.life == remembers {
			next.Memory, _ = prompt.DecodeMemory(a.c.Memory.Encode())
		}
		a.c = next
	}
	call := prompt.Call{Wake: kernelframe.Wake{State: a.state(a.version), Panes: a.panes}, Provider: a.provider, Time: a.now, Placing: a.placing}
	request, path := a.request()
	if call.Request = request; a.provider == prompt.Gemini {
		call.Model = a.model // it is in the path
	}
	turn, err := a.c.Prepare(a.t.Context(), call)
	if errors.As(err, &e.refusal) {
		if isBlocked := a.pending || a.strict && a.calls != nil; !isBlocked || e.refusal.Hazard == "" || a.mustRest() {
			a.fatalf("refused: %v", err)
		}
		call.AllowStale = true
		turn, err = a.c.Prepare(a.t.Context(), call)
	}
	if err != nil || len(turn.Frame.Trips) > 0 {
		a.fatalf("%v, with the trips %v", err, turn.Frame.Trips)
	}
	send, keep, err := turn.Apply(request)
	if err != nil {
		a.fatalf("%v", err)
	}
	if a.thinks && reply.Thinking == nil {
		reply.Thinking = new(true)
	}
	a.mock.Script(reply)
	post, response := httptest.NewRequest(http.MethodPost, path, bytes.NewReader(send)), httptest.NewRecorder()
	if post.Header["Anthropic-Beta"] = turn.Betas; a.keeps == "thread" {
		post.Header.Add("Anthropic-Beta", "message-threads-2026-08-12")
	}
	a.server.ServeHTTP(response, post)
	e.Turn, e.Entry = turn, a.mock.Last()
	a.judge(e, request, keep)
	if a.messages = fromJSON[[]jsontext.Value](keep); a.provider == prompt.OpenAIChat {
		a.messages = a.messages[1:]
	}
	if e.Status == http.StatusOK {
		a.c.Observe(response.Body.Bytes())
		a.hear(fromJSON[object](response.Body.Bytes()), reply)
	}
	return e
}

func (a *agent) hear(response object, reply mockprovider.Reply) {
	messages, calls := replyIn(a.provider, response)
	if a.placing.Prefill {
		a.messages = a.messages[:len(a.messages)-1]
	}
	a.replyAt = len(a.messages)
	a.add(messages...)
	a.calls, a.pending = calls, a.provider == prompt.Anthropic && (reply.ServerTool == "pending" || reply.ServerTool == "paused")
	if a.mayLose = a.mayLose && calls != nil; a.keeps != "" {
		a.messages = nil
	}
	if a.keeps != "" && a.keeps != "conversation" {
		a.previous = response["id"].(string)
	}
}

// keepsFrames reports whether the provider is known to show the model every frame that was stored.
func (a *agent) keepsFrames() bool {
	isProven := a.keeps == "" || a.keeps != "conversation" && a.life != amnesiac
	return isProven && a.fields["truncation"] == nil && a.host != mockprovider.Ollama
}

// mustRest reports whether the model already has all that there is to say, so that a tool loop needs no frame.
func (a *agent) mustRest() bool {
	isStored := a.options.Policy != kernelframe.StatelessRedraw && a.options.Policy != kernelframe.Checkpointed
	return a.version == a.shown && a.panes == nil && isStored && a.keepsFrames()
}

// judge holds a request to the promises that every request has.
func (a *agent) judge(e exchange, request, keep []byte) {
	a.t.Helper()
	if e.Refusal != nil || len(e.Entry.Warnings) > 0 {
		a.fatalf("the provider says %v %v of %s", e.Refusal, e.Entry.Warnings, e.Body)
	}
	if want := digestOf(a.state(a.version)); !e.Stale && e.Digest != want || e.Stale != (e.refusal != nil) {
		a.fatalf("stale is %t, and the model reads %q %s", e.Stale, e.Frames, e.KernelError)
	}
	for _, w := range e.Turn.Warnings {
		if a.causes = append(a.causes, w.Cause); w.Cause == "reasoning" {
			if a.mayLose = a.mayLose || a.forgets; a.mustRest() || !a.forgets && a.real == "" {
				a.fatalf("warns that %s", w.Message)
			}
		}
	}
	if e.DroppedReasoning > 0 && !a.mayLose {
		a.fatalf("%d blocks of reasoning are lost from %s", e.DroppedReasoning, e.Body)
	}
	if signature := []byte(`"signature"`); bytes.Count(e.Body, signature) != bytes.Count(keep, signature) && !a.mayLeaveOut {
		a.fatalf("thinking is left out of %s", e.Body)
	}
	if count := bytes.Count(e.Body, []byte(kernelframe.Legend[:20])); count != 1 && (a.keeps != "thread" || a.previous == "") {
		a.fatalf("the legend is sent %d times", count)
	}
	for _, edit := range e.Keep {
		at, _ := strconv.Atoi(edit.Path[0])
		if edit.Operation != prompt.Insert && edit.Operation != prompt.Wrap && dig(fromJSON[any](request), "messages", at, "clear_at") == nil {
			a.fatalf("the caller's list gets the edit %+v", edit)
		}
	}
	if a.shown = a.version; e.Stale {
		a.shown = -1
	}
}

// digestOf is that of a state's keyframe, made apart from package prompt.
func digestOf(state string) string {
	if digests[state] == "" {
		frame, err := new(kernelframe.Session).Next(context.Background(), kernelframe.Wake{State: state})
		if err != nil {
			panic(err)
		}
		digests[state] = frame.Digest
	}
	return digests[state]
}

var digests = map[string]string{}
