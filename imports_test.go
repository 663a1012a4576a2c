package kernelframe_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestImportRules(t *testing.T) {
	const module = "github.com/kernelframe/kernelframe/"
	for pkg, banned := range map[string][]string{
		"kernel":          {module + "guards", module + "gen/"},
		"guards":          {module + "encoder", module + "gen/"},
		"encoder":         {module + "gen/", module + "service", module + "tokens", "google.golang.org/", "net", "math/rand"},
		"client":          {module + "kernel", module + "tokens", module + "service", "github.com/prometheus/"},
		"internal/verify": {module + "encoder", module + "service"},
	} {
		deps, err := exec.Command("go", "list", "-deps", "./"+pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, prefix := range banned {
			if strings.Contains(string(deps), "\n"+prefix) {
				t.Errorf("%s depends on %s", pkg, prefix)
			}
		}
	}
}
