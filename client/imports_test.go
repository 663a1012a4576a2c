package client_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestAClientThatOnlyDialsDoesNotLinkTheServer(t *testing.T) {
	dependencies, err := exec.Command("go", "list", "-deps").Output()
	must(t, err)
	allowed := regexp.MustCompile(`^/(client|gen/|internal/bearer)`)
	for dependency := range strings.Lines(string(dependencies)) {
		if own, ok := strings.CutPrefix(dependency, "github.com/kernelframe/kernelframe"); ok && !allowed.MatchString(own) {
			t.Errorf("the client depends on %s", dependency)
		}
	}
}
