// Package endpoint puts a quiz to an OpenAI-compatible endpoint. It uses no provider's SDK, since
// one in go.mod would raise that SDK's version for everyone who imports kernelframe.
package endpoint

import (
	"cmp"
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

	"github.com/hashicorp/go-retryablehttp"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/recall"
	"github.com/kernelframe/kernelframe/internal/bearer"
)

// Config says whom to ask, and how much.
type Config struct {
	URL      string        `name:"endpoint" xor:"mode" and:"endpoint" placeholder:"URL" help:"The base URL of an OpenAI-compatible API. The trace's state is sent to it."`
	Model    string        `and:"endpoint" placeholder:"NAME" help:"The model to ask."`
	Answers  string        `default:"recall-answers.jsonl" help:"Where replies are saved. A run resumes from it."`
	MaxCalls int           `default:"60" help:"The most requests in this run, retries included."`
	KeyEnv   string        `name:"api-key-env" placeholder:"NAME" help:"The variable that holds the key. Without it, only api.openai.com gets one, from OPENAI_API_KEY."`
	Params   string        `placeholder:"JSON" help:"More fields for each request, such as temperature."`
	Timeout  time.Duration `default:"10m" help:"The longest wait for one reply."`
}

// endpoint is one model at one address. Its MaxCalls counts down.
type endpoint struct {
	Config
	http   *retryablehttp.Client
	key    string
	params map[string]any
}

func newEndpoint(config Config) (*endpoint, error) {
	base, err := url.Parse(config.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--endpoint must be a base URL, such as http://127.0.0.1:8080/v1")
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/chat/completions")
	config.URL = base.JoinPath("chat/completions").String()
	e := &endpoint{Config: config, http: retryablehttp.NewClient()}
	if e.key, err = keyFor(base, config.KeyEnv); err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(cmp.Or(config.Params, "{}")), &e.params); err != nil {
		return nil, fmt.Errorf("--params must be a JSON object: %w", err)
	}
	// A redirect would take the trace to an address that nobody named.
	e.http.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	e.http.HTTPClient.Timeout, e.http.Logger, e.http.ErrorHandler = config.Timeout, nil, retryablehttp.PassthroughErrorHandler
	e.http.RequestLogHook = func(retryablehttp.Logger, *http.Request, int) { e.MaxCalls-- }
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
func (e *endpoint) ask(ctx context.Context, prompt *recall.Prompt) (reply recall.Reply, cut bool, err error) {
	response, err := e.post(ctx, prompt.Messages)
	if err != nil {
		return reply, false, err
	}
	defer func() { _ = response.Body.Close() }()
	var completion struct {
		Error   struct{ Message string }
		Choices []struct {
			Message      struct{ Content string }
			FinishReason string `json:"finish_reason"`
		}
	}
	switch err := json.NewDecoder(response.Body).Decode(&completion); {
	case response.StatusCode/100 != 2:
		return reply, false, e.explain(response.StatusCode, completion.Error.Message)
	case err != nil:
		return reply, false, fmt.Errorf("the endpoint's response is not a chat completion: %w", err)
	case len(completion.Choices) == 0:
		return reply, false, errors.New("the endpoint's response has no choices")
	}
	choice := completion.Choices[0]
	return recall.Reply{Prompt: prompt.Tag, Model: e.Model, Text: choice.Message.Content}, choice.FinishReason == "length", nil
}

func (e *endpoint) post(ctx context.Context, messages []recall.Message) (*http.Response, error) {
	const mostRetries = 2
	fields := map[string]any{"model": e.Model, "messages": messages}
	maps.Copy(fields, e.params)
	e.http.RetryMax = min(mostRetries, e.MaxCalls-1)
	body, _ := json.Marshal(fields) // they are text, or came from JSON
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, e.URL, body)
	if err != nil {
		return nil, err
	}
	if request.Header.Set("Content-Type", "application/json"); e.key != "" {
		request.Header.Set("Authorization", "Bearer "+e.key)
	}
	return e.http.Do(request)
}

func (e *endpoint) explain(status int, said string) error {
	message := fmt.Sprintf("the endpoint answered %d %s", status, http.StatusText(status))
	if said != "" {
		if e.key != "" {
			said = strings.ReplaceAll(said, e.key, "[the key]")
		}
		message += fmt.Sprintf(": %.500q", said)
	}
	if status/100 == 3 {
		message += "; redirects are not followed: give its final address"
	} else if status == http.StatusUnauthorized && e.key == "" {
		message += "; no key was sent: name its variable with --api-key-env"
	}
	return errors.New(message)
}
