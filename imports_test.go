package kernelframe_test

import (
	"go/build"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/kernelframe/kernelframe"

// dependencies returns all that a package imports, at any remove. It lists the folder of each of ours,
// because go test repeats a cached result unless the test itself has looked at what changed.
func dependencies(t *testing.T, pkg string) []string {
	out, err := exec.Command("go", "list", "-deps", "./"+pkg).Output()
	if err != nil {
		t.Fatal(err)
	}
	deps := strings.Fields(string(out))
	for _, dep := range deps {
		if dir, ours := strings.CutPrefix(dep, module); ours {
			if _, err := os.ReadDir("." + dir); err != nil {
				t.Fatal(err)
			}
		}
	}
	return deps
}

// The client must not reach the server, which client/local alone links in.
func TestImportRules(t *testing.T) {
	for pkg, banned := range map[string]string{
		"":                             `/gen/|/service|^google\.golang\.org/|prometheus`,
		"kernel":                       `/guards|/gen/`,
		"guards":                       `/encoder|/gen/`,
		"encoder":                      `/gen/|/service|/tokens|^google\.golang\.org/|^net|^math/rand`,
		"prompt":                       `/gen/|/service|^google\.golang\.org/`,
		"internal/...":                 `^` + module + `($|/[^i])`, // all of ours but internal/
		"client":                       `kernelframe/kernelframe$|/kernel$|/notation|/tokens|kernelframe/service|prometheus`,
		"cmd/framectl/internal/verify": `/encoder|kernelframe/service`,
	} {
		for _, dep := range dependencies(t, pkg) {
			if regexp.MustCompile(banned).MatchString(dep) {
				t.Errorf("./%s depends on %s", pkg, dep)
			}
		}
	}
}

// Only its own imports are looked at, since the tokenizer's library links net/http for a loader that we do not use.
func TestPromptDoesNoIO(t *testing.T) {
	pkg, err := build.ImportDir("prompt", 0)
	if err != nil {
		t.Fatal(err)
	}
	if found := regexp.MustCompile(`(?m)^(net|os|log)\b.*`).FindString(strings.Join(pkg.Imports, "\n")); found != "" {
		t.Errorf("./prompt imports %s", found)
	}
}

// Go gives a user the highest version that any of their modules asks for, whether it is imported or not.
func TestNoProvidersSDKIsRequired(t *testing.T) {
	for _, file := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(file)
		if found := regexp.MustCompile(`openai|anthropic|genai|langchain|bedrock`).Find(content); found != nil || err != nil {
			t.Errorf("%s names %s (%v)", file, found, err)
		}
	}
}
