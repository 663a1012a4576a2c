package history

import (
	"reflect"
	"strings"

	"github.com/kernelframe/kernelframe/client/internal/models"
	"github.com/kernelframe/kernelframe/client/internal/wire"
)

// opener is the user's turn where a transient frame would otherwise be all of it.
const opener = "Continue."

// Rules are what the provider, the model and the caller say about where a frame may go.
type Rules struct {
	Provider       string
	Traits         models.Traits
	NoModel        bool // the model is not named, so the messages alone have to show what it needs
	DropsReasoning bool // the trait, unless the request says otherwise
	Prefill        bool // a last assistant message is for the model to continue
	ClearAt        bool // a transient frame is stored, as a system message that clears
	Unseen         bool // the provider keeps earlier messages, which are not in the list
	AlwaysOpens    bool // a transient frame gets the opener even where roles need not alternate
}

func (r Rules) alternate() bool {
	return r.Provider == models.Gemini || r.Provider == models.Bedrock || r.Traits.Has(models.Alternates)
}

// ShapeOf returns the provider whose shape the newest messages have.
func (l *Ledger) ShapeOf(messages List) string {
	const lookBack = 8
	if wire.IsLangChain(messages.slice.Type().Elem()) { // its parts are not Gemini's
		return models.OpenAIChat
	}
	for i := messages.Len() - 1; i >= max(messages.Len()-lookBack, 0); i-- {
		message := l.cache.read(messages, i)
		if message.shape != "" {
			return message.shape
		}
		// A frame's own message shows any shape but Anthropic's, which matters only after a system message.
		if message.hasFrame() && l.cache.read(messages, messages.Len()-1).role != system {
			break
		}
	}
	return models.OpenAIChat
}

// Hazard is why there is no safe place for user text. It is empty if there is one.
type Hazard string

// The hazards.
const (
	ServerTool  Hazard = "server_tool"
	SystemFrame Hazard = "system_frame"
	ToolResult  Hazard = "tool_result"
	Reasoning   Hazard = "reasoning"
)

// Place is where the next frame goes in some messages. Its methods return edited copies.
type Place struct {
	Messages    List
	At          int // the index of the frame, if it is a user message of its own
	End         int // the index of any prefill, or else the length
	Hazard      Hazard
	TakesSystem bool // the model takes a system message at End

	rules  Rules
	before *reading // the message before At
}

// PlaceIn finds the place. It fails if a tool call is open, or if no frame can be written in the list's type.
func (l *Ledger) PlaceIn(messages List, rules Rules) (Place, error) {
	loop, err := l.readLoop(messages)
	if err != nil {
		return Place{}, err
	}
	if err := messages.canWrite(rules.Provider); err != nil {
		return Place{}, err
	}
	before := func(i int) *reading {
		if i == 0 {
			return &reading{}
		}
		return l.cache.read(messages, i-1)
	}
	p := Place{Messages: messages, End: messages.Len(), rules: rules}
	if last := before(p.End); last.role == assistant && (rules.Prefill || last.isPrefill) {
		p.End--
	}
	spoken, systemFrame := p.End, false // where the system messages at the end start
	for ; before(spoken).role == system; spoken-- {
		systemFrame = systemFrame || before(spoken).hasFrame()
	}
	if p.At = p.End; rules.Provider == models.Anthropic {
		p.At = spoken
	}
	p.before = before(p.At)
	p.TakesSystem = rules.Traits.Has(models.SystemTurns) && before(p.End).role != assistant &&
		rules.Provider != models.Bedrock && rules.Provider != models.Gemini
	switch {
	case loop.serverToolIsPending:
		p.Hazard = ServerTool
	case systemFrame && p.At < p.End:
		p.Hazard = SystemFrame
	case rules.Traits.Has(models.ToolResultsAlone) && p.before.hasResult:
		p.Hazard = ToolResult
	case rules.DropsReasoning && before(spoken).hasResult && (loop.reasons || rules.Unseen) && (!rules.NoModel || !loop.isSigned):
		p.Hazard = Reasoning
	}
	return p, nil
}

// Repeats reports whether the frame text would say nothing new, straight after another frame.
func (p Place) Repeats(text string, transient bool) bool {
	if len(p.before.marks) == 0 || p.before.marks[0].frame == "" {
		return false
	}
	last := p.before.marks[0].frame
	if !IsEmptyDelta(text) {
		return !transient && strings.HasPrefix(text, KeyframeLead) && sameText(text, last)
	}
	_, panes, _ := strings.Cut(text, "\n\n")
	_, shown, _ := strings.Cut(last, "\n\n")
	return panes == "" || sameText(panes, shown)
}

// Open adds the opener, if a transient frame needs it here.
func (p Place) Open() (Place, error) {
	needed := p.rules.alternate() || p.rules.AlwaysOpens && !p.rules.Unseen
	if !needed || p.Hazard != "" || p.before.role == user || p.before.hasResult {
		return p, nil
	}
	message, err := p.Messages.NewMessage(p.rules.Provider, "user", opener)
	if err != nil {
		return p, err
	}
	p.before = &reading{role: user}
	return p.insert(p.At, message), nil
}

// Add puts the frame text in its place, or in a system message if that is not safe. The result's At is just after it.
func (p Place) Add(text string, transient bool) (Place, error) {
	var (
		message reflect.Value
		err     error
	)
	switch provider := p.rules.Provider; {
	case transient && p.rules.ClearAt:
		message, err = p.Messages.newClearing(text)
		p.At = p.End
	case p.Hazard != "" && provider == models.OpenAIResponses:
		message, err = p.Messages.NewMessage(provider, "developer", text)
		p.At = p.End
	case p.Hazard != "":
		message, err = p.Messages.NewMessage(provider, "system", text)
		p.At = p.End
	case p.before.isString:
		message, err = wire.Of(text).As(p.Messages.slice.Type().Elem())
	case p.rules.alternate() && p.before.role == user:
		p.Messages, err = p.Messages.join(p.At-1, provider, text)
		return p, err
	default:
		message, err = p.Messages.NewMessage(provider, "user", text)
	}
	if err != nil {
		return p, err
	}
	return p.insert(p.At, message), nil
}

func (p Place) insert(at int, message reflect.Value) Place {
	p.Messages, p.At, p.End = p.Messages.insert(at, message), at+1, p.End+1
	return p
}

// IsEmptyDelta reports whether the frame text says that nothing has changed.
func IsEmptyDelta(text string) bool {
	block, _, _ := strings.Cut(text, "\n\n")
	return sameText(block, DeltaLead)
}

// Showing reports whether the model still sees a frame in a clear_at message, and whether that has text's kernel block.
func (l *Ledger) Showing(messages List, text string) (shown, same bool) {
	_, frame := l.showing(messages)
	return frame != "", mark{frame: frame}.holds(entryFor(text))
}

// EndsIn reports whether text is a keyframe, and the newest frame in messages has its kernel block.
func (l *Ledger) EndsIn(messages List, text string) bool {
	return strings.HasPrefix(text, KeyframeLead) && l.scan(messages, []string{entryFor(text)}) == ""
}
