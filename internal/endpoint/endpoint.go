// Package endpoint puts a quiz to an OpenAI-compatible endpoint. Only framectl may link it.
package endpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/kernelframe/kernelframe/internal/bearer"
	"github.com/kernelframe/kernelframe/internal/recall"
)

// Config says whom to ask, and how much.
type Config struct {
	URL, Model string
	// KeyEnv names the variable that holds the API key.
	KeyEnv string
	// Params is a JSON object of further request fields, such as temperature.
	Params string
	// MaxCalls caps the HTTP requests, retries included.
	MaxCalls int
	Timeout  time.Duration
}

// Endpoint is one model at one address.
type Endpoint struct {
	chat      openai.ChatCompletionService
	model     string
	key       string
	params    map[string]any
	callsLeft int
}

var errCapReached = errors.New("the cap on calls is reached")

// New checks the configuration. It calls nothing.
func New(config Config) (*Endpoint, error) {
	base, err := url.Parse(config.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--endpoint must be a base URL, such as http://127.0.0.1:8080/v1")
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/chat/completions")
	e := &Endpoint{model: config.Model, callsLeft: config.MaxCalls}
	if e.key, err = keyFor(base, config.KeyEnv); err != nil {
		return nil, err
	}
	if config.Params != "" {
		if err := json.Unmarshal([]byte(config.Params), &e.params); err != nil {
			return nil, fmt.Errorf("--params must be a JSON object: %w", err)
		}
	}
	options := []option.RequestOption{
		option.WithBaseURL(base.String()),
		option.WithRequestTimeout(config.Timeout),
		// A redirect would take the trace to an address that nobody named.
		option.WithHTTPClient(&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}),
	}
	if e.key != "" {
		options = append(options, option.WithAPIKey(e.key))
	}
	// Unlike openai.NewClient, this takes no key, address or header from the environment.
	e.chat = openai.NewChatCompletionService(options...)
	return e, nil
}

// keyFor returns the key that the user meant for an endpoint, or "".
func keyFor(base *url.URL, variable string) (string, error) {
	if variable == "" {
		if base.Scheme != "https" || base.Host != "api.openai.com" {
			return "", nil
		}
		variable = "OPENAI_API_KEY"
	}
	key := strings.TrimSpace(os.Getenv(variable))
	switch {
	case key == "":
		// Its name is not repeated, in case the key itself was given in its place.
		return "", errors.New("no API key: set OPENAI_API_KEY for OpenAI, or the variable that --api-key-env names")
	case base.Scheme != "https" && !bearer.IsLoopback(base.Hostname()):
		return "", errors.New("the API key would leave this machine unencrypted: use an https endpoint")
	}
	return key, nil
}

// ask returns the reply to one prompt, and whether the endpoint's limit on output cut it short.
func (e *Endpoint) ask(ctx context.Context, prompt *recall.Prompt) (reply recall.Reply, cut bool, err error) {
	request := openai.ChatCompletionNewParams{Model: e.model}
	request.SetExtraFields(maps.Clone(e.params))
	for _, turn := range prompt.Turns() {
		message := openai.UserMessage(turn.Text)
		switch turn.Role {
		case recall.System:
			message = openai.SystemMessage(turn.Text)
		case recall.Assistant:
			message = openai.AssistantMessage(turn.Text)
		}
		request.Messages = append(request.Messages, message)
	}
	const mostRetries = 2
	if e.callsLeft <= 0 {
		return reply, false, errCapReached
	}
	var status int
	completion, err := e.chat.New(ctx, request, option.WithMaxRetries(min(mostRetries, e.callsLeft-1)),
		option.WithMiddleware(func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
			e.callsLeft--
			response, err := next(r)
			if err == nil {
				status = response.StatusCode
			}
			return response, err
		}))
	if status/100 == 3 {
		return reply, false, fmt.Errorf("the endpoint answered %d, and redirects are not followed: give its final address", status)
	}
	if err != nil {
		return reply, false, e.explain(err)
	}
	if len(completion.Choices) == 0 {
		return reply, false, errors.New("the endpoint's response has no choices")
	}
	choice := completion.Choices[0]
	return recall.Reply{Prompt: prompt.Tag, Model: e.model, Text: choice.Message.Content}, choice.FinishReason == "length", nil
}

// explain adds the endpoint's own words, which the SDK leaves out of its errors.
func (e *Endpoint) explain(err error) error {
	refusal, ok := errors.AsType[*openai.Error](err)
	if !ok {
		return err
	}
	message := fmt.Sprintf("the endpoint answered %d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode))
	if said := refusal.Message; said != "" {
		if e.key != "" {
			said = strings.ReplaceAll(said, e.key, "[the key]")
		}
		message += fmt.Sprintf(": %.500q", said)
	}
	if refusal.StatusCode == http.StatusUnauthorized && e.key == "" {
		message += "; no key was sent: name its variable with --api-key-env"
	}
	return errors.New(message)
}
