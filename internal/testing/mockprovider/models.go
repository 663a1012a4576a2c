package mockprovider

import (
	"regexp"
	"strconv"
	"strings"
)

// traits are what a model's name says of it. They are worked out apart from the clients' own table, so
// that a mistake there fails a test.
type traits struct {
	reasons           bool // without being asked
	binds             bool // its reasoning to all that came before
	forgets           bool // the reasoning before the last user message
	alwaysForgets     bool // and refuses to be asked not to
	signsCalls        bool
	alternates        bool
	noLateSystem      bool
	resultsStandAlone bool // no user text straight after a tool result
	window            int  // in tokens, if it silently drops what does not fit

	cache      cacheKind
	least      int // tokens that can be cached
	readPrice  float64
	writePrice float64
}

type cacheKind int

const (
	noCache cacheKind = iota
	markedBlocks
	breakpoints
	longestPrefix
)

var (
	claudeName = regexp.MustCompile(`claude-(?:([a-z]+)-)?(\d+)(?:[-.](\d)(?:\D|$))?`)
	gptName    = regexp.MustCompile(`(?:^|[/:.])(gpt)-(\d+)(?:\.(\d))?`)
	geminiName = regexp.MustCompile(`(gemini)-(\d+)(?:\.(\d))?`)

	oSeries           = regexp.MustCompile(`^o\d`)
	forgetful         = regexp.MustCompile(`qwen-?3(\.[0-6])?([^.\d]|$)|glm-?(4\.7|5)|gemma-?4`)
	systemFirst       = regexp.MustCompile(`qwen-?3\.[56]`)
	olderGemma        = regexp.MustCompile(`gemma-?[23]`)
	uncachedOnBedrock = regexp.MustCompile(`claude-(instant|v\d|3-(haiku|sonnet|opus))`)
	mistral           = regexp.MustCompile(`(mis|mix|minis|codes|devs|magis)tral|pixtral`)
	newMistral        = regexp.MustCompile(`mistral-large-3|ministral-3-|mistral-small-4|-(2512|2[6-9]\d\d)`)
	resultsAlone      = regexp.MustCompile(`llama|pixtral|palmyra`)
)

// version returns a model's family, and its version in tenths: 55 for 5.5. It is 0 if the name does not match.
func version(pattern *regexp.Regexp, model string) (family string, tenths int) {
	match := pattern.FindStringSubmatch(model)
	if match == nil {
		return "", 0
	}
	major, _ := strconv.Atoi(match[2])
	minor, _ := strconv.Atoi(match[3])
	return match[1], 10*major + minor
}

func traitsOf(provider, model string) traits {
	model = strings.ToLower(model)
	switch provider {
	case anthropic:
		return claudeTraits(model)
	case bedrock:
		return bedrockTraits(model)
	case gemini:
		_, v := version(geminiName, model)
		t := traits{forgets: forgetful.MatchString(model), cache: longestPrefix, least: 2048, readPrice: 0.1, writePrice: 1}
		if v >= 30 {
			t.reasons, t.signsCalls, t.least = true, true, 4096
		}
		return t
	}
	if _, v := version(gptName, model); v > 0 || oSeries.MatchString(model) {
		t := gptTraits(v)
		t.reasons = t.reasons && provider == responses // Chat never returns reasoning
		return t
	}
	return openWeightTraits(model)
}

func claudeTraits(model string) traits {
	family, v := version(claudeName, model)
	t := traits{cache: markedBlocks, least: 1024, readPrice: 0.1, writePrice: 1.25}
	t.binds = v >= 55 || family == "fable" && v >= 51 || family == "mythos" && v >= 52
	t.reasons = t.binds
	large := family == "opus" || family == "fable" || family == "mythos"
	t.noLateSystem = v < 48 || !large && v < 55
	switch {
	case (family == "fable" || family == "mythos") && v >= 51:
		t.readPrice = 0.025
	case v >= 55 && family != "haiku":
		t.readPrice = 0.05
	}
	switch {
	case v >= 55 || large && v >= 50:
		t.least = 512
	case family == "opus" && v == 47 || v < 40 && strings.Contains(model, "haiku"):
		t.least = 2048
	case family == "opus" && (v == 45 || v == 46) || family == "haiku" && v == 45:
		t.least = 4096
	}
	return t
}

func bedrockTraits(model string) traits {
	var t traits
	switch {
	case strings.Contains(model, "claude") && !uncachedOnBedrock.MatchString(model):
		t = claudeTraits(model)
	case strings.Contains(model, "amazon.nova"):
		t = traits{cache: markedBlocks, least: 1024, readPrice: 0.25, writePrice: 1}
	}
	t.forgets = forgetful.MatchString(model)
	t.alternates, t.resultsStandAlone = true, resultsAlone.MatchString(model) || isOlderMistral(model)
	return t
}

// gptTraits takes 0 for the o series.
func gptTraits(v int) traits {
	t := traits{reasons: v == 0 || v >= 50, forgets: true, cache: longestPrefix, least: 1024, readPrice: 0.1, writePrice: 1}
	t.alwaysForgets = v < 54
	if v >= 56 {
		t.binds, t.forgets, t.cache, t.writePrice = true, false, breakpoints, 1.25
	}
	switch {
	case v >= 61:
		t.readPrice = 0.05
	case v == 0 || v == 41:
		t.readPrice = 0.25
	case v < 50:
		t.readPrice = 0.5
	}
	return t
}

func openWeightTraits(model string) traits {
	t := traits{cache: longestPrefix, readPrice: 0.1, writePrice: 1}
	t.forgets = forgetful.MatchString(model)
	t.reasons = t.forgets
	t.resultsStandAlone = isOlderMistral(model)
	t.alternates = t.resultsStandAlone || olderGemma.MatchString(model)
	t.noLateSystem = t.alternates || systemFirst.MatchString(model)
	if strings.Contains(model, ":") { // Ollama's name:tag
		t.window, t.cache = 4096, noCache
	}
	return t
}

func isOlderMistral(model string) bool {
	return mistral.MatchString(model) && !newMistral.MatchString(model)
}
