package endpoint

import (
	"net/url"
	"strings"
	"testing"
)

func TestAKeyGoesOnlyWhereItWasMeantTo(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "ambient")
	t.Setenv("OTHER_KEY", "named\n")
	for _, c := range []struct{ url, variable, want, refusal string }{
		{url: "https://api.openai.com/v1", want: "ambient"},
		{url: "http://api.openai.com/v1"},
		{url: "https://api.openai.com.example.test/v1"},
		{url: "https://api.openai.com@example.test/v1"},
		{url: "http://127.0.0.1:8080/v1"},
		{url: "http://127.0.0.1:8080/v1", variable: "OTHER_KEY", want: "named"},
		{url: "https://example.test/v1", variable: "OTHER_KEY", want: "named"},
		{url: "http://example.test/v1", variable: "OTHER_KEY", refusal: "unencrypted"},
		{url: "https://example.test/v1", variable: "NOT_SET", refusal: "no API key"},
	} {
		base, _ := url.Parse(c.url)
		key, err := keyFor(base, c.variable)
		if key != c.want || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: got %q, %v", c, key, err)
		}
	}
}
