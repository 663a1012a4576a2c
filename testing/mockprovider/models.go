package mockprovider

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// traits are what a model's name and its host say of it. They are worked out apart from the product's own
// table, so that a mistake there fails a test.
type traits struct {
	host    string
	unknown bool // to its provider
	claude  bool
	nova    bool

	reasons           bool   // without being asked
	binds             bool   // its reasoning to all that came before
	forgets           bool   // the reasoning before the last user message
	keepSwitch        string // the option of Chat Completions that stops it forgetting
	alwaysForgets     bool   // and refuses to be asked not to
	alwaysReasons     bool   // and refuses the effort "none"
	toolsBarEffort    bool   // on Chat Completions
	signsCalls        bool
	alternates        bool
	noLateSystem      bool
	resultsStandAlone bool // no user text straight after a tool result
	window            int  // in tokens, if it silently drops what does not fit

	cache      cacheKind
	least      int           // tokens that can be cached
	lasts      time.Duration // where no marker says
	noHour     bool          // its markers last five minutes only
	alwaysDay  bool          // it refuses the retention "in_memory"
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

const (
	// unstated is how long a cache lasts whose provider promises nothing.
	unstated = 5 * time.Minute
	day      = 24 * time.Hour
	forever  = 100 * 365 * day
)

var (
	// Hosts write 5.6 as 5-6 or 5p6. In qwen3-8b, the 8 is a size.
	oddVersion = regexp.MustCompile(`((?:gpt|gemini|glm|grok|qwen|minimax-m|kimi-k)-?\d)[-p_](\d)([-:]|$)`)

	claudeName   = regexp.MustCompile(`claude|\b(?:opus|sonnet|haiku|fable|mythos)-\d`)
	claudeFamily = regexp.MustCompile(`opus|sonnet|haiku|fable|mythos`)
	claudeNumber = regexp.MustCompile(`(?:claude|opus|sonnet|haiku|fable|mythos)-(\d)(?:[-.](\d))?(?:\D|$)`)
	gptNumber    = regexp.MustCompile(`(?:^|[-/:.])gpt-(\d)(?:\.(\d))?`)
	geminiNumber = regexp.MustCompile(`gemini-(\d)(?:\.(\d))?`)

	oSeries           = regexp.MustCompile(`(^|/)o\d`)
	noEffortNone      = regexp.MustCompile(`gpt-6(-astra|\.1-sol|\.[2-9])`)
	forgetful         = regexp.MustCompile(`qwen-?3(\.[0-6])?([^.\d]|$)|glm-?(4\.7|5)|gemma-?4|minimax-m2|kimi-k2\.6`)
	systemFirst       = regexp.MustCompile(`qwen-?3\.[56]`)
	alibabasOwn       = regexp.MustCompile(`^((openrouter/)?qwen/|dashscope/)?qwen(3(\.\d)?)?-(coder-)?(max|plus|flash)`)
	olderGemma        = regexp.MustCompile(`gemma-?[23]`)
	uncachedOnBedrock = regexp.MustCompile(`claude-(instant|v\d|3-(haiku|sonnet|opus))`)
	mistral           = regexp.MustCompile(`(mis|mix|minis|codes|devs|magis)tral|pixtral`)
	newMistral        = regexp.MustCompile(`mistral-large-[3-9]\b|ministral-3-|mistral-small-4|-(2512|2[6-9]\d\d)`)
	retiredMistral    = regexp.MustCompile(`-2[34]\d\d|-7b|-8x`)
	resultsAlone      = regexp.MustCompile(`llama|pixtral|palmyra`)
)

// version returns a model's version in tenths: 55 for 5.5. It is 0 if the name does not match.
func version(pattern *regexp.Regexp, model string) int {
	match := pattern.FindStringSubmatch(model)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return 10*major + minor
}

// traitsOf takes an empty host for the one that the name suggests.
func traitsOf(provider, model, host string) (t traits) {
	model = oddVersion.ReplaceAllString(strings.ToLower(model), "$1.$2$3")
	if host == "" && provider == chat {
		host = hostOf(model)
	}
	switch v := version(gptNumber, model); {
	case provider == bedrock:
		t = bedrockTraits(model)
	case provider == anthropic, provider == chat && claudeName.MatchString(model):
		t = claudeTraits(model)
		t.binds = t.binds && host != OpenRouter
	case provider == gemini:
		t = geminiTraits(model)
	case v > 0 || oSeries.MatchString(model):
		t = gptTraits(model, v)
		t.reasons = t.reasons && provider == responses // Chat never returns reasoning
		t.toolsBarEffort = v >= 54 && host == "" && strings.HasPrefix(model, "gpt-")
	default:
		t = openWeightTraits(model, host)
	}
	t.host = host
	return t
}

func claudeTraits(model string) traits {
	family, v := claudeFamily.FindString(model), version(claudeNumber, model)
	if v == 0 && strings.HasSuffix(model, "-latest") {
		v = 55
	}
	t := traits{claude: true, cache: markedBlocks, least: 1024, readPrice: 0.1, writePrice: 1.25}
	t.binds = v >= 55 || family == "fable" && v >= 51 || family == "mythos" && v >= 52
	t.reasons = t.binds
	t.forgets = v > 0 && v < 45 || v == 45 && family != "opus"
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
	case family == "opus" && v == 47 || v < 40 && family == "haiku":
		t.least = 2048
	case family == "opus" && (v == 45 || v == 46) || family == "haiku" && v == 45:
		t.least = 4096
	}
	return t
}

func bedrockTraits(model string) traits {
	t := traits{claude: claudeName.MatchString(model), forgets: forgetful.MatchString(model)}
	switch {
	case t.claude && !uncachedOnBedrock.MatchString(model):
		t = claudeTraits(model)
		t.noHour = version(claudeNumber, model) < 45
	case strings.Contains(model, "amazon.nova"):
		t = traits{nova: true, cache: markedBlocks, least: 1024, readPrice: 0.25, writePrice: 1}
	}
	t.alternates = true
	t.resultsStandAlone = resultsAlone.MatchString(model) || mistral.MatchString(model) && !newMistral.MatchString(model)
	return t
}

func geminiTraits(model string) traits {
	t := traits{forgets: forgetful.MatchString(model), cache: longestPrefix, least: 2048, lasts: unstated, readPrice: 0.1, writePrice: 1}
	t.unknown = model == "gemini-3-pro"
	v := version(geminiNumber, model)
	if v >= 30 {
		t.reasons, t.signsCalls, t.least = true, true, 4096
	}
	if v >= 40 {
		t.readPrice = 0.05
	}
	return t
}

// gptTraits takes 0 for the version of the o series.
func gptTraits(model string, v int) traits {
	t := traits{reasons: v == 0 || v >= 50, forgets: true, cache: longestPrefix, least: 1024, lasts: day, readPrice: 0.1, writePrice: 1}
	t.alwaysForgets, t.alwaysDay, t.alwaysReasons = v < 54, v >= 55, noEffortNone.MatchString(model)
	if v >= 56 {
		t.binds, t.forgets, t.cache, t.writePrice = true, false, breakpoints, 1.25
	}
	if v < 41 {
		t.lasts = unstated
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

// openWeightTraits are also those of any other model behind OpenAI's APIs.
func openWeightTraits(model, host string) traits {
	has := func(part string) bool { return strings.Contains(model, part) }
	t := traits{cache: longestPrefix, lasts: unstated, readPrice: 0.1, writePrice: 1}
	t.forgets = forgetful.MatchString(model)
	t.reasons = t.forgets
	// Mistral's own API takes any order of roles. Other hosts, which name its models mistralai/..., do not.
	t.resultsStandAlone = mistral.MatchString(model) && (has("mistralai/") || host == VLLM || retiredMistral.MatchString(model))
	t.alternates = t.resultsStandAlone || olderGemma.MatchString(model)
	t.noLateSystem = t.alternates || systemFirst.MatchString(model)
	switch {
	case has("qwen3.6"):
		t.keepSwitch = "preserve_thinking"
	case has("kimi"):
		t.keepSwitch = "keep"
	case has("glm"):
		t.keepSwitch, t.readPrice = "clear_thinking", 0.186
	case has("grok"):
		t.readPrice = 0.25
	case has("deepseek-v4-pro"):
		t.readPrice, t.lasts = 0.033, 6*time.Hour
	case has("deepseek-v4"):
		t.readPrice, t.lasts = 0.02, 6*time.Hour
	}
	switch {
	case host == Ollama:
		t.window = 4096
	case host == VLLM:
		t.lasts = forever
	case alibabasOwn.MatchString(model):
		t.cache, t.least, t.writePrice, t.noHour = markedBlocks, 1024, 1.25, true
	}
	return t
}

var (
	routersClaude = regexp.MustCompile(`^(openrouter/)?anthropic/claude-[a-z]+-(\d(\.\d)?|latest)(-fast|:\w+)?$`)
	ollamasTag    = regexp.MustCompile(`^[^/]+:`)
)

// hostOf returns the host that spells a model's name so on Chat Completions. It is empty for the model's maker.
func hostOf(model string) string {
	switch {
	case routersClaude.MatchString(model):
		return OpenRouter
	case claudeName.MatchString(model):
		return LiteLLM
	case ollamasTag.MatchString(model):
		return Ollama
	}
	return ""
}
