package kernelframe_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each case builds the library with one line of its source made wrong, and runs it.
func TestTheGuardsCatchFaultsInTheCodeThatWritesFrames(t *testing.T) {
	for _, fault := range []struct{ name, file, line, wrong, guard string }{
		{"none", "encoder/pane.go", "w.Text(body)", "w.Text(body + ``)", ""},
		{"the renderer drops minus signs", "internal/notation/writer.go", "w.Text(n.Text)", "if n.Text[0] == '-' { w.Text(n.Text[1:]) } else { w.Text(n.Text) }", "composed"},
		{"the look-up takes another row", "encoder/facts.go", "found[member.Name] = member", "found[member.Name] = &collection.Members[0]", "restated"},
		{"the look-up misses a row", "encoder/facts.go", "found[member.Name] = member", "found[member.Name] = nil", "restated"},
		{"a pane loses text", "encoder/pane.go", "w.Text(body)", "w.Text(body[1:])", "quoted"},
		{"a pane has another title", "encoder/pane.go", "notation.String(pane.Title)", "`other`", "quoted"},
	} {
		t.Run(fault.name, func(t *testing.T) {
			source, err := os.ReadFile(fault.file)
			if err != nil || !strings.Contains(string(source), fault.line) {
				t.Fatalf("%s has no %s (%v)", fault.file, fault.line, err)
			}
			dir := t.TempDir()
			overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{fault.file: filepath.Join(dir, "wrong.go")}})
			for name, content := range map[string]string{"wrong.go": strings.Replace(string(source), fault.line, fault.wrong, 1), "overlay": string(overlay)} {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			out, err := exec.Command("go", "run", "-overlay", filepath.Join(dir, "overlay"), "./testdata/twoframes").CombinedOutput()
			if tripped, _, _ := strings.Cut(strings.TrimPrefix(string(out), "guard "), ":"); err != nil || tripped != fault.guard {
				t.Errorf("got %q (%v), want a trip of %q", out, err, fault.guard)
			}
		})
	}
}
