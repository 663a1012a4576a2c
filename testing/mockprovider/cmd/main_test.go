package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestItServesUntilItsInputCloses(t *testing.T) {
	if os.Getenv("RUN_MOCK_PROVIDER") != "" {
		main()
		return
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), "RUN_MOCK_PROVIDER=1")
	input, err := child.StdinPipe()
	must(err)
	output, err := child.StdoutPipe()
	must(err)
	must(child.Start())
	url, err := bufio.NewReader(output).ReadString('\n')
	must(err)
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("it printed %q", url)
	}
	response, err := http.Get(strings.TrimSpace(url) + "/test/mock/log")
	must(err)
	log, err := io.ReadAll(response.Body)
	must(err)
	must(response.Body.Close())
	if string(log) != "[]" {
		t.Errorf("the log is %q", log)
	}
	must(input.Close())
	must(child.Wait())
}
