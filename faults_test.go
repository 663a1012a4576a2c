package kernelframe_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The library is built once with every fault in it, and each run switches one on.
func TestTheGuardsCatchFaultsInTheCodeThatMakesFrames(t *testing.T) {
	faults := []struct{ name, file, line, wrong, guard string }{
		{"none", "encoder/pane.go", "w.Buf = utf8.AppendRune(w.Buf, r)", "w.Text(string(r))", ""},
		{"the renderer drops minus signs", "internal/notation/writer.go", "w.Text(n.Text)", "if n.Text[0] == '-' { w.Text(n.Text[1:]) } else { w.Text(n.Text) }", "composed"},
		{"Equal skips the lines of a text", "internal/notation/node.go", "x, y := &a.Members[i], &b.Members[i]", "if a.Kind == Lines { break }", "composed"},
		{"the look-up takes another row", "encoder/facts.go", "found[member.Name] = member", "found[member.Name] = &collection.Members[0]", "restated"},
		{"the look-up misses a row", "encoder/facts.go", "found[member.Name] = member", "found[member.Name] = nil", "restated"},
		{"a pane loses text", "encoder/pane.go", "w.Buf = utf8.AppendRune(w.Buf, r)", "if at > 0 { w.Text(string(r)) }", "quoted"},
		{"a pane has another title", "encoder/pane.go", "w.Text(notation.String(pane.Title))", "w.Text(`other`)", "quoted"},
		{"a string loses its quotes", "kernel/json.go", "b.Add(name, notation.StringOfJSON(literal))", "b.Add(name, literal[1:len(literal)-1])", "sections"},
		{"an object is not sorted", "kernel/builder.go", "start, repeated := len(b.slab), \"\"", "kind = notation.List", "sections"},
		{"a text stays on one line", "kernel/json.go", "b.AddString(name, notation.Unquote(literal))", "b.Add(name, notation.Unquote(literal))", "sections"},
		{"an empty object stays a container", "kernel/builder.go", "node.Kind, node.Members = notation.Scalar, nil", "node.Members = nil", "sections"},
		{"two rows take one name", "kernel/rownames.go", "if named {\n\t\tb.namer.Take", "named = field.Name != ``", "sections"},
	}
	dir, sources := t.TempDir(), map[string]string{}
	for _, fault := range faults {
		if sources[fault.file] == "" {
			source, _ := os.ReadFile(fault.file)
			sources[fault.file] = strings.Replace(string(source), "\nimport", "\nimport fault \"os\"\nimport", 1)
		}
		if !strings.Contains(sources[fault.file], fault.line) {
			t.Fatalf("%s has no %s", fault.file, fault.line)
		}
		// The wrong code runs in place of a call or an assignment, and before any other line.
		join := " else { " + fault.line + " }"
		if strings.Contains(fault.line, ":=") || strings.HasPrefix(fault.line, "if ") {
			join = "; " + fault.line
		}
		sources[fault.file] = strings.Replace(sources[fault.file], fault.line, fmt.Sprintf("if fault.Args[1] == %q { %s }%s", fault.name, fault.wrong, join), 1)
	}
	write := func(name, content string) string {
		path := filepath.Join(dir, strings.ReplaceAll(name, "/", "-"))
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for file, source := range sources {
		sources[file] = write(file, source)
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": sources})
	program := filepath.Join(dir, "twoframes.exe")
	if out, err := exec.Command("go", "build", "-overlay", write("overlay", string(overlay)), "-o", program, "./testdata/twoframes").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, fault := range faults {
		out, err := exec.Command(program, fault.name).CombinedOutput()
		if tripped, _, _ := strings.Cut(strings.TrimPrefix(string(out), "guard "), ":"); err != nil || tripped != fault.guard {
			t.Errorf("%s: got %q (%v), want a trip of %q", fault.name, out, err, fault.guard)
		}
	}
}
