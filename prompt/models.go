package prompt

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kernelframe/kernelframe"
)

// model is what a name says of a model on one provider's API.
type model struct {
	key    string // the provider and the name that this was worked out from
	family string // with its version, as in "claude-sonnet-4.6"; empty if the name is not known

	mayBind        bool // it binds, or its name does not say
	systemTurns    bool // it takes a system message in mid-conversation, and on Anthropic's API a transient one
	alternates     bool // roles must alternate
	resultsAlone   bool // it refuses user text straight after a tool result
	dropsReasoning bool // a user message erases the reasoning before it
	allTurns       bool // unless reasoning.context says otherwise
	small          bool // it misreads deltas
	truncates      bool // its server drops the oldest messages unseen

	Terms
	marker    string // the field that marks its cache, if it has one
	host      string // the gateway that the name shows, if it shows one
	mayBeNova bool   // which takes no marker in a message that uses a tool
}

// Terms are what a model's name says of its cache. Prices are multiples of the input price.
type Terms struct {
	kernelframe.Prices
	IsKnown     bool
	HasMarkers  bool          // it caches only where a request says
	HourlyWrite float64       // the price of a marker that lasts an hour, or 0 if it has none
	Least       int           // the shortest prefix that is cached, in tokens
	Lasts       time.Duration // exact with markers, and otherwise a guess that usage corrects
	Binds       bool          // its reasoning is refused or dropped if anything before it has changed
}

// TermsOf returns the terms that Prepare plans with, until responses show others.
func TermsOf(provider Provider, name string) Terms { return modelOf(provider, name).Terms }

func usualTerms(write float64, least int, lasts time.Duration) Terms {
	return Terms{Prices: kernelframe.Prices{Read: 0.1, Write: write}, Least: least, Lasts: lasts}
}

// The fields that mark a cache.
const (
	cacheControl = "cache_control"
	cachePoint   = "cachePoint"
	breakpoint   = "prompt_cache_breakpoint"
)

const hourlyWrite = 2

func (m model) prices(o kernelframe.Options) kernelframe.Prices { return *cmp.Or(o.Prices, &m.Prices) }

// Hosts write the point of a version as ".", "-" or "p". A date or a size after it is no part of it.
const version = `-?v?(\d{1,2})(?:[-.p](\d{1,2}))?(?:[^0-9a-z]|[ac-oq-z]|$)`

var (
	claudeName     = regexp.MustCompile(`claude|(?:^|[^a-z])(?:opus|sonnet|haiku|fable|mythos)(?:-?\d|-latest|$)`)
	claudeKind     = regexp.MustCompile(`opus|sonnet|haiku|fable|mythos`)
	claudeVer      = regexp.MustCompile(`(?:claude|opus|sonnet|haiku|fable|mythos)` + version)
	openRouterName = regexp.MustCompile(`^openrouter/|^~?anthropic/claude-(?:[a-z]+-)?\d\.\d`)
	eitherName     = regexp.MustCompile(`^anthropic/claude-[a-z]+-(?:\d|latest)$`)
	gptVer         = regexp.MustCompile(`gpt` + version)
	oSeries        = regexp.MustCompile(`(?:^|[/.-])o([134])(?:-|$)`)
	otherVer       = regexp.MustCompile(`(gemini|gemma|qwen|glm|grok|minimax-m|kimi-k)` + version)
	otherName      = regexp.MustCompile(`gemini|gemma|qwen|glm|grok|minimax|kimi|deepseek|llama|palmyra|amazon\.nova|gpt-oss|smollm|(?:mis|mix|minis|magis|devs|codes|pix)tral`)
	strictMistral  = regexp.MustCompile(`mistralai/|-2[34]\d\d|-7b|-8x`) // on a host other than its own API, or no longer on that
	newMistral     = regexp.MustCompile(`mistral-large-[3-9]\b|ministral-3-|mistral-small-4|-(?:2512|2[6-9]\d\d)`)
	alibaba        = regexp.MustCompile(`^(?:openrouter/)?(?:qwen/|dashscope/)?qwen[0-9.]*-(?:coder-)?(?:max|plus|flash)`)
	parameters     = regexp.MustCompile(`(?:^|[-_:/.x]e?)(\d+(?:[.p]\d+)?)([bm])(?:[^a-z0-9]|$)`)
	smallName      = regexp.MustCompile(`smol|tiny|phi-?\d[0-9.]*-mini|nova-micro`)
	ollamaName     = regexp.MustCompile(`^ollama(?:_chat)?/|:(?:latest|e?\d+(?:\.\d+)?[bm])(?:[-_]|$)|^(?:llama|qwen|gemma|phi)\d[0-9.]*$`)
)

// versionIn returns a version in hundredths, such as 406 for 4.6, from a match whose last two groups have it.
func versionIn(match []string) (hundredths int, text string) {
	if match == nil {
		return 0, ""
	}
	major, _ := strconv.Atoi(match[len(match)-2])
	minor, _ := strconv.Atoi(match[len(match)-1])
	return 100*major + minor, strings.TrimSuffix("-"+strconv.Itoa(major)+"."+strconv.Itoa(minor), ".0")
}

func modelOf(provider Provider, name string) model {
	name = strings.ToLower(name[:min(len(name), 256)])
	m := model{Terms: usualTerms(1, 4096, time.Hour), dropsReasoning: provider != Anthropic && provider != Gemini}
	switch other := otherName.FindString(name); {
	case claudeName.MatchString(name):
		m = claude(provider, name)
	case other != "":
		m = otherModel(provider, name, other)
	case gptVer.MatchString(name) || oSeries.MatchString(name):
		m = gpt(provider, name)
	case provider == Anthropic:
		m.HourlyWrite, m.Write, m.Lasts = hourlyWrite, 1.25, 5*time.Minute
	}
	if provider == Anthropic {
		m.marker = cacheControl
	}
	m.alternates = m.alternates || provider == Bedrock
	m.systemTurns = m.systemTurns && provider != Bedrock && provider != Gemini
	m.IsKnown, m.HasMarkers = m.family != "", m.marker != ""
	m.small, m.truncates = isSmall(name), ollamaName.MatchString(name)
	return m
}

// isSmall reports whether a name shows 14 billion parameters or fewer.
func isSmall(name string) bool {
	billions := 0.0
	for _, match := range parameters.FindAllStringSubmatch(name, -1) {
		size, _ := strconv.ParseFloat(strings.Replace(match[1], "p", ".", 1), 64)
		if match[2] == "m" && size < 50 { // a context of so many million tokens
			continue
		} else if match[2] == "m" {
			size /= 1000
		}
		billions = max(billions, size)
	}
	return billions > 0 && billions <= 14 && !strings.Contains(name, "8x") || smallName.MatchString(name)
}

func claude(provider Provider, name string) model {
	kind := claudeKind.FindString(name)
	v, text := versionIn(claudeVer.FindStringSubmatch(name))
	isDated := v > 0
	switch {
	case strings.Contains(name, "instant"):
		v = 100
	case strings.Contains(name, "mythos-preview"):
		v = 407
	case v == 0:
		v = 9900 // the latest
	}
	fable := kind == "fable" || kind == "mythos"
	m := model{family: strings.TrimSuffix("claude-"+kind, "-") + text, Terms: usualTerms(1.25, 1024, 5*time.Minute)}
	m.Binds = v >= 505 || fable && v >= 501
	m.systemTurns = isDated && (v >= 505 && v < 600 || (fable || kind == "opus") && v >= 408 && v < 600) && provider == Anthropic
	m.dropsReasoning = v < 405 || v == 405 && kind != "opus"
	if m.host = liteLLM; openRouterName.MatchString(name) {
		m.host = openRouter
	} else if eitherName.MatchString(name) {
		m.host = ""
	}
	if provider != Bedrock || v >= 405 && isDated {
		m.HourlyWrite = hourlyWrite
	}
	switch {
	case provider != Bedrock && provider != OpenAIResponses && provider != Gemini:
		m.marker = cacheControl
	case provider == Bedrock && (v >= 307 || v == 305 && kind == "haiku"):
		m.marker = cachePoint
	}
	switch {
	case fable && v >= 501:
		m.Read = 0.025
	case v >= 505 && isDated && kind != "haiku":
		m.Read = 0.05
	}
	switch {
	case v >= 505 || v >= 500 && kind != "sonnet":
		m.Least = 512
	case kind == "haiku" && v == 405 || kind == "opus" && (v == 405 || v == 406):
		m.Least = 4096
	case kind == "haiku" || v == 407:
		m.Least = 2048
	}
	return m
}

func gpt(provider Provider, name string) model {
	v, text := versionIn(gptVer.FindStringSubmatch(name))
	m := model{family: "gpt" + text, systemTurns: true, Terms: usualTerms(1, 1024, 24*time.Hour)}
	switch {
	case v == 0:
		m.family, m.dropsReasoning, m.Read, m.Lasts = "o"+oSeries.FindStringSubmatch(name)[1], true, 0.25, 10*time.Minute
	case v == 401:
		m.Read = 0.25
	case v < 500 || v == 3500:
		m.Read, m.Lasts = 0.5, 10*time.Minute
	case v < 506:
		m.dropsReasoning, m.allTurns = true, v >= 504 && provider == OpenAIResponses
	default:
		if m.Binds, m.Write, m.Lasts = provider == OpenAIResponses, 1.25, 30*time.Minute; provider == OpenAIChat {
			m.marker = breakpoint
		}
		if v >= 601 {
			m.Read = 0.05
		}
	}
	return m
}

func otherModel(provider Provider, name, family string) model {
	v, text := versionIn(otherVer.FindStringSubmatch(name))
	m := model{family: family + text, Terms: usualTerms(1, 1024, 10*time.Minute)}
	switch {
	case family == "gemini":
		if m.Least = 4096; v >= 400 {
			m.Read = 0.05
		} else if v > 0 && v < 300 {
			m.Least = 2048
		}
	case family == "gemma":
		m.dropsReasoning, m.alternates = v == 0 || v >= 400, v > 0 && v < 400
	case family == "qwen":
		m.dropsReasoning, m.systemTurns = v >= 300 && v <= 306, v == 300 && provider == OpenAIChat
		if alibaba.MatchString(name) && provider == OpenAIChat {
			m.marker, m.host, m.Write, m.Lasts = cacheControl, openRouter, 1.25, 5*time.Minute
		}
	case family == "glm":
		m.dropsReasoning, m.systemTurns, m.Read = v >= 407, v >= 407 && provider == OpenAIChat, 0.186
	case family == "minimax":
		m.dropsReasoning = true
	case family == "kimi":
		m.dropsReasoning, m.Read = true, 0.17
	case family == "grok":
		m.Read = 0.25
	case family == "deepseek" && strings.Contains(name, "v4"):
		if m.Read, m.Lasts = 0.02, 12*time.Hour; strings.Contains(name, "pro") {
			m.Read = 0.033
		}
	case family == "amazon.nova" && provider == Bedrock:
		m.marker, m.mayBeNova, m.Read, m.Lasts = cachePoint, true, 0.25, 5*time.Minute
	case family == "llama" || family == "palmyra":
		m.resultsAlone = provider == Bedrock
	case strings.HasSuffix(family, "tral"):
		if m.resultsAlone = strictMistral.MatchString(name); provider == Bedrock {
			m.resultsAlone = !newMistral.MatchString(name)
		}
		m.alternates = m.resultsAlone
	}
	return m
}

// findModel goes by the name, corrected by what responses and the messages have shown.
func (w *work) findModel() {
	asked := cmp.Or(w.call.Model, w.settings.model)
	if hash := hashOf(asked); w.memory.Asked != hash {
		w.memory.Asked, w.memory.Seen = hash, seen{}
	}
	isSigned := slices.ContainsFunc(w.kept.messages, func(m *message) bool { return m.isSigned })
	showsClaude := isSigned || w.memory.Seen.Claude || w.settings.showsClaude
	key := strings.Join([]string{string(w.provider), asked, w.memory.Seen.Model, strconv.FormatBool(showsClaude)}, "\x00")
	if w.c.model.key != key {
		w.c.model = identify(w.provider, asked, w.memory.Seen.Model, showsClaude)
		w.c.model.key = key
	}
	w.model = w.c.model
	// Bedrock's usage shows that an unnamed model takes markers, but not whether it is Claude.
	w.model.mayBeNova = w.model.mayBeNova || w.provider == Bedrock && w.model.family == "claude" && !isSigned && !w.settings.showsClaude
	// A thread that has fallen back to another model may return.
	w.memory.HasBound = w.memory.HasBound || w.model.Binds
	w.model.mayBind = w.model.mayBind || w.memory.HasBound
	w.model.truncates = w.model.truncates || w.memory.Seen.Truncates
}

func identify(provider Provider, asked, answered string, showsClaude bool) model {
	m := modelOf(provider, asked)
	isAlias, binds := m.family == "", m.Binds
	if named := modelOf(provider, answered); named.family != "" {
		named.small, named.truncates, m = named.small || m.small, m.truncates, named
	}
	if showsClaude && (m.family == "" || strings.HasPrefix(m.family, "gpt")) {
		m, isAlias = modelOf(provider, "claude"), true
	}
	// An alias may lead to another model at the next turn, so nothing is done that a binding one would refuse.
	m.Binds, m.mayBind = m.Binds || binds, m.Binds || binds || isAlias && provider != Gemini
	return m
}
