package traces_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.String()
}

// read returns the states of a folder of files, and then its error or its warnings.
func read(t *testing.T, files map[string]string) (states, said string) {
	folder := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	trace := traces.Trace{Path: folder}
	if err := trace.Each(nil, func(request *pb.FrameStreamRequest) error {
		states += request.GetStateJson()
		return nil
	}); err != nil {
		return states, "error: " + err.Error()
	}
	return states, strings.Join(trace.Warnings, "\n")
}

func TestTracesAsPeopleHaveThem(t *testing.T) {
	type files = map[string]string
	whole := gzipped("[1]\n[2]\n")
	for _, c := range []struct {
		files        files
		states, said string
	}{
		{files{"s-10.json": "[10]", "s-9.JSON": "\ufeff[9]", "s-011.json.gz": gzipped("[11] [12]"), "s.json": "[0]", ".s-1.json": "x"}, "[0][9][10][11][12]", ""},
		{files{"1.json": "[1]", "notes.txt": "x"}, "[1]", `such as "notes.txt"`},
		{files{"notes.txt": "x"}, "", "has no .json"},
		{files{"1.json": "[1]", "2.json": ""}, "[1]", "2.json is empty, so the trace ends with turn 1"},
		{files{"1.json": "[1]", "2.json": "[2,", "3.json": "[3]"}, "[1]", "error: "},
		{files{"1.json": "[1]\n[2,\n[3]\n[4]"}, "[1]", "line 4: broken JSON"},
		{files{"1.json": "[1,"}, "", "error: "},
		{files{"1.json": whole[:len(whole)-4]}, "[1][2]", "cut off"},
		{files{"1.json": `[NaN,-Infinity,Infinity,-1,"NaN \" NaN\\",NaN]`}, `["UNKNOWN","-Infinity","Infinity",-1,"NaN \" NaN\\","UNKNOWN"]`, ""},
		{files{"1.json": "[" + strings.Repeat("-Infinity,", 9999) + "1]"}, "[" + strings.Repeat(`"-Infinity",`, 9999) + "1]", ""},
		{files{"1.json": `{"v":1,"states":[{},{}]}`}, `{"v":1,"states":[{},{}]}`, "jq -c '.states[]'"},
		{files{"1.json": `{"a":[{}],"b":[{}]}`}, `{"a":[{}],"b":[{}]}`, ""},
	} {
		if states, said := read(t, c.files); states != c.states || !strings.Contains(said, c.said) || c.said == "" && said != "" {
			t.Errorf("%.200q: got %.200s and %q", c.files, states, said)
		}
	}
}

func TestTheLastLineMayBeCutAnywhere(t *testing.T) {
	const last = `{"a":[true,-1.5e3,NaN,-Infinity],"é":"x\ny"}`
	for end := 1; end < len(last); end++ {
		for _, ending := range []string{"", "\n"} {
			states, said := read(t, map[string]string{"t.jsonl": "[1]\n\n[2]\n" + last[:end] + ending})
			if states != "[1][2]" || !strings.HasSuffix(said, "line 4: the JSON that starts here is cut off, so the trace ends with turn 2") {
				t.Errorf("%q: got %s and %q", last[:end]+ending, states, said)
			}
		}
	}
}
