// Package models says what a provider's model accepts. Its table is a copy of the one in sdk/vectors.json.
package models

//go:generate go run generate.go

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The providers.
const (
	Anthropic       = "anthropic"
	OpenAIChat      = "openai-chat"
	OpenAIResponses = "openai-responses"
	Gemini          = "gemini"
	Bedrock         = "bedrock"
)

// Providers lists them all.
var Providers = []string{Anthropic, OpenAIChat, OpenAIResponses, Gemini, Bedrock}

// Trait is something that a model needs or allows.
type Trait string

// The traits, which sdk/vectors.json explains.
const (
	Binds            Trait = "binds"
	ClearAt          Trait = "clear_at"
	SystemTurns      Trait = "system_turns"
	CachePoints      Trait = "cache_points"
	Breakpoints      Trait = "breakpoints"
	Alternates       Trait = "alternates"
	ToolResultsAlone Trait = "tool_results_alone"
	DropsReasoning   Trait = "drops_reasoning"
)

// Traits are those of one model.
type Traits []Trait

// Has reports whether trait is among them.
func (t Traits) Has(trait Trait) bool { return slices.Contains(t, trait) }

//go:embed models.json
var tableJSON []byte

type row struct {
	Pattern *regexp.Regexp
	Traits  Traits
}

var table = sync.OnceValue(func() (rows []row) {
	if err := json.Unmarshal(tableJSON, &rows); err != nil {
		panic(err) // the file is embedded, and tested
	}
	return rows
})

// TraitsOf returns the traits of a provider's model. One that is not in the table has none.
// One with no name may drop reasoning, if any of that provider's models do.
func TraitsOf(provider, model string) Traits {
	if model == "" && provider != Anthropic && provider != Gemini {
		return Traits{DropsReasoning}
	}
	name := provider + " " + strings.ToLower(model)
	for _, row := range table() {
		if row.Pattern.MatchString(name) {
			return row.Traits
		}
	}
	return nil
}
