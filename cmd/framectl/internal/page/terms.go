package page

import "strings"

// term is a word that the page uses, and explains at its foot.
type term struct{ Name, Means string }

// ID is the name as a link can hold it.
func (t term) ID() string { return strings.ReplaceAll(t.Name, " ", "-") }

var terms = []term{
	{"state", "What your agent knows now, as JSON. The trace has one state for each wake."},
	{"wake", "One turn of the agent: one state in, one frame out."},
	{"kernel", "The whole state, written as text for the model."},
	{"frame", "The text that the model is sent at one wake: a keyframe or a delta."},
	{"keyframe", "A frame with the complete kernel. It replaces all earlier frames."},
	{"delta", "A frame with only what changed."},
	{"policy", "The option that decides which frames stay in the conversation's history."},
	{"transient", "A transient frame is sent once, at the end of the request. A kept frame stays in the history."},
	{"bill", "Input tokens over the whole run, weighted by price, since cached tokens are cheaper. The state's share is what showing the state adds."},
	{"JSON last", "The usual way without kernelframe: the state as minified JSON at the end of each request, never stored."},
	{"JSON appended", "The same JSON, stored in the history at every wake. It is the usual way where no message may vanish: some providers keep the history themselves, or refuse an edited one."},
	{"compacted", "The history is summarised or cut, so its frames are lost and a keyframe follows."},
	{"field", "A value in the state, named by its dotted path, or anchor, such as positions.SPY.qty."},
	{"pattern", "A path in which * is any one member or row, and ** is any depth."},
}

// reasonMeans says why a keyframe was sent, by the name of its reason.
var reasonMeans = map[string]string{
	"open":              "The first frame of a conversation",
	"stateless_redraw":  "This policy sends no deltas",
	"options_changed":   "The options changed",
	"not_held":          "Earlier frames were no longer in the history",
	"refresh":           "The limit on deltas in a row was reached",
	"structural_change": "The state changed shape in a way that this encoding's deltas cannot say",
	"wire_unsafe":       "A changed value has a line break or a control character",
	"not_smaller":       "A delta would have been no shorter",
	"guard_tripped":     "A check refused the first draft. The frame is right, but please report this",
}
