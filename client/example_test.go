package client_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// The steps are those of docs/install.md, in an empty folder outside the checkout.
func TestTheExampleRunsInAnotherModule(t *testing.T) {
	const module = "github.com/kernelframe/kernelframe"
	clone, err := filepath.Abs("..")
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../examples/go")))
	runIn(t, dir, "go", "mod", "init", "example.test/agent")
	runIn(t, dir, "go", "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+clone)
	runIn(t, dir, "go", "mod", "tidy")
	runIn(t, dir, "go", "build", "-o", "agent")
	allowed := regexp.MustCompile(`^/(client|gen/|internal/bearer)`)
	for dependency := range strings.Lines(runIn(t, dir, "go", "list", "-deps", module+"/client")) {
		if own, ok := strings.CutPrefix(dependency, module); ok && !allowed.MatchString(own) {
			t.Errorf("the client depends on %s", dependency)
		}
	}

	server := startProcess(t, "127.0.0.1:0")
	for _, addr := range []string{"", server.addr} {
		output := runIn(t, dir, "./agent", "-addr", addr, "-timeout", "1m")
		kinds := strings.Join(regexp.MustCompile(`delta=true|reason=\w+`).FindAllString(output, -1), " ")
		if kinds != "reason=open delta=true delta=true reason=not_held delta=true" || !strings.Contains(output, "mark=483.14") {
			t.Errorf("got\n%s", output)
		}
	}
	server.kill()
	output := runIn(t, dir, "./agent", "-addr", server.addr, "-timeout", "50ms")
	if strings.Count(output, "the model was not called") != 5 || strings.Contains(output, "KERNEL") {
		t.Errorf("with the service down, got\n%s", output)
	}
}
