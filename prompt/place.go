package prompt

import (
	"slices"
	"strings"
)

// Hazard is why there is no safe place for user text. It is empty if there is one.
type Hazard string

// The hazards.
const (
	ServerTool  Hazard = "server_tool"
	SystemFrame Hazard = "system_frame"
	ToolResult  Hazard = "tool_result"
	reasoning   Hazard = "reasoning" // the provider takes the frame all the same, so this is never a Refusal's
)

var hazards = map[Hazard]string{
	ServerTool:  "a server tool has no result yet, and the provider refuses user text until it has",
	SystemFrame: "the messages end in a system message that holds a frame, and no user message may follow it",
	ToolResult:  "this model refuses user text straight after a tool result",
	reasoning:   "a user message in a tool loop erases this model's reasoning so far",
}

// opener is the user's turn where a frame that does not stay would otherwise be all of it.
const opener = "Continue."

// place is where the next frame goes in a list.
type place struct {
	at          int // the index of the frame, if it is a user message at the end
	end         int // the index of any prefill, or else the length
	hazard      Hazard
	takesSystem bool // the model takes a system message at end
	// needsSwitch says that the request must ask for its reasoning to be kept, if it is to have a frame in its tool loop.
	needsSwitch, loopHasFrame bool
}

// findPlace fails if a tool call is open.
func (w *work) findPlace(l *list) (place, error) {
	loop, err := readLoop(l.messages)
	if err != nil {
		return place{}, err
	}
	p := place{end: len(l.messages), loopHasFrame: loop.hasFrame || w.settings.isContinued}
	if last := l.before(p.end); last.role == assistant && (w.call.Prefill || w.settings.prefill || last.isPrefill) {
		p.end--
	}
	for l.before(p.end) == barred {
		p.end--
	}
	spoken, systemFrame := p.end, false // where the system messages at the end start
	for ; l.before(spoken).role == system; spoken-- {
		systemFrame = systemFrame || l.before(spoken).hasFrame() && !l.before(spoken).clears
	}
	if p.at = p.end; w.provider == Anthropic {
		p.at = spoken
	}
	p.takesSystem = w.model.systemTurns && l.before(p.end).role != assistant
	loses := w.dropsReasoning() && l.before(spoken).hasResult && (loop.reasons || w.settings.isContinued)
	p.needsSwitch = w.dropsReasoning() && w.reasoningSwitch() != nil
	switch {
	case loop.serverToolIsPending || w.settings.isThread && len(l.messages) == 0 && w.memory.HasServerTool:
		p.hazard = ServerTool
	case systemFrame && p.at < p.end:
		p.hazard = SystemFrame
	case w.model.resultsAlone && l.before(p.at).hasResult:
		p.hazard = ToolResult
	case loses && !p.needsSwitch:
		p.hazard = reasoning
	}
	p.needsSwitch = p.needsSwitch && (loses || loop.hasFrame)
	return p, nil
}

func (w *work) dropsReasoning() bool {
	return w.settings.dropsReasoning || w.model.dropsReasoning && !w.settings.keepsReasoning
}

// reasoningSwitch returns the edit that makes the model keep its reasoning, if the request is sure to take it.
// Hosts of open models differ, and strict ones refuse a field that they do not know.
func (w *work) reasoningSwitch() *Edit {
	set := func(at []string, name string, value any) *Edit {
		if at == nil || w.settings.dropsReasoning {
			return nil
		}
		return &Edit{Set, append(slices.Clip(at), name), encode(value), ForSetting}
	}
	switch family := w.model.family; {
	case w.model.allTurns:
		return set(w.settings.reasoningAt, "context", "all_turns")
	case family == "qwen-3.6":
		return set(w.settings.templateAt, "preserve_thinking", true)
	case strings.HasPrefix(family, "glm"):
		return set(w.settings.templateAt, "clear_thinking", false)
	}
	return nil
}

// awaitsUser reports whether a frame at an index would be all that the user says.
func (l *list) awaitsUser(at int) bool { return l.before(at).role != user && !l.before(at).hasResult }

// outcome is what becomes of a frame.
type outcome int

const (
	asUser outcome = iota
	asSystem
	needless // the messages say as much already
	stale    // it has no safe place, and the caller goes on without it
)

func (o outcome) isPlaced() bool { return o == asUser || o == asSystem }

// settle decides what becomes of the frame. mayRest says that no frame is needed here if nothing has changed.
func (w *work) settle(p place, mayRest bool) (outcome, error) {
	panes := panesOf(w.Frame.Text)
	isAnswered := w.held.sinceKept > 0 || len(w.held.holding) == 0
	if !isAnswered { // as after a failed call
		if mayRest = true; w.kept.messages[w.held.holding[len(w.held.holding)-1]].marks[0].panes == hashOf(panes) {
			panes = ""
		}
	}
	// A stored frame may be cut unseen, and the state matters more than the reasoning.
	mayBeCut := isAnswered && p.hazard == reasoning && (w.model.truncates || w.settings.truncates)
	isNews := panes != "" || !w.showsState() || mayBeCut
	switch {
	case !isNews && (p.hazard != "" || mayRest && !w.replacesFrames):
		return needless, nil
	case p.hazard == "":
		return asUser, nil
	case w.call.AllowSystem && p.takesSystem:
		return asSystem, nil
	case w.call.AllowStale:
		w.warn("stale", "the model is called with stale state, since the frame has no safe place: "+hazards[p.hazard])
		w.Stale = true
		return stale, nil
	case p.hazard == reasoning:
		w.warn("reasoning", "the state changed in a tool loop, so its frame follows the tool's result as a user message, which "+
			"erases this model's reasoning so far. To keep it, use a model that keeps its reasoning, or allow system messages")
		return asUser, nil
	}
	cure := "allow stale state, or leave the state unchanged until the loop ends"
	if p.takesSystem {
		cure = "allow system messages, " + cure
	}
	return 0, &Refusal{Hazard: p.hazard, Message: "there is no safe place for the frame: " + hazards[p.hazard] + "; " + cure}
}

// showsState reports whether the model sees the frame's state without the frame.
func (w *work) showsState() bool {
	block := blockOf(w.Frame.Text)
	if w.held.showing != "" {
		return w.held.showing == block
	}
	return w.isUnchanged || len(w.held.blocks) == 1 && w.held.blocks[0] == block || w.chain.Digest == w.Frame.Digest
}

// put adds the frame to a list, and returns the index of its message. With wordsLast, the last user message
// goes on holding the user's words, since guardrails and routers read only that one.
func (w *work) put(l *list, p place, how outcome, wordsLast bool) int {
	text, before := w.Frame.Text, l.before(p.at)
	canJoin := before.role == user && before.field != "" && (w.provider != Gemini || !before.hasResult)
	hasWords := wordsLast && canJoin && !before.isOnlyFrame() && (before.hasText || !before.hasResult)
	mustFollow := w.Frame.Transient || before.hasResult || len(before.marks) > 0
	at, frame := p.at, any(newMessage(w.provider, "user", text))
	switch {
	case w.Frame.Transient && w.clearAt:
		at, frame = p.end, object{"role": "system", "content": text, "clear_at": "next_user_message"}
	case how == asSystem && w.provider == OpenAIResponses:
		at, frame = p.end, newMessage(w.provider, "developer", text)
	case how == asSystem:
		at, frame = p.end, newMessage(w.provider, "system", text)
	case before.isString:
		frame = text
	case canJoin && w.model.alternates || hasWords && mustFollow:
		index := len(before.parts)
		joined := l.insertPart(at-1, index, textPart(w.provider, text), part{canCarry: true}, ForFrame)
		joined.marks = slices.Insert(joined.marks, 0, l.reader.readFrame(text, index))
		return at - 1
	case hasWords:
		at--
	}
	l.insert(at, frame, ForFrame)
	return at
}

// open adds the opener to the caller's list, if a transient frame needs it here.
func (w *work) open(p place) place {
	if w.Frame.Transient && p.hazard == "" && w.kept.awaitsUser(p.at) {
		w.kept.insert(p.at, newMessage(w.provider, "user", opener), ForFrame)
		p.at, p.end = p.at+1, p.end+1
	}
	return p
}
