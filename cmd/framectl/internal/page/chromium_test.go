//go:build browser

package page

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// tab is a page in a real Chromium, driven by the DevTools protocol over a pair of pipes.
type tab struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	address  string
}

type object = map[string]any

// helpers are in scope for every expression that a test evaluates.
const helpers = `
	const $ = (selector) => document.querySelector(selector), all = (selector) => [...document.querySelectorAll(selector)];
	const box = (selector) => $(selector).getBoundingClientRect();
	const inWindow = (selector) => box(selector).top >= 0 && box(selector).bottom <= innerHeight + 1;
	const inPane = (selector) => box(selector).top >= box("#complete").top && box(selector).top < box("#complete").bottom;`

// inChromium opens a page in a window of 1,024 by 700 pixels.
func inChromium(t *testing.T, content []byte) *tab {
	t.Helper()
	program, err := exec.LookPath("chromium")
	must(t, err)
	dir := t.TempDir()
	path := filepath.Join(dir, "page.html")
	must(t, os.WriteFile(path, content, 0o600))
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + dir, "--remote-debugging-pipe"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	input, commands, err := os.Pipe()
	must(t, err)
	replies, output, err := os.Pipe()
	must(t, err)
	browser := exec.CommandContext(t.Context(), program, args...)
	browser.ExtraFiles = []*os.File{input, output}
	// Chromium leaves when its input closes, and takes its other processes with it.
	browser.Cancel, browser.WaitDelay = commands.Close, time.Minute
	must(t, browser.Start())
	t.Cleanup(func() { _, _ = browser.Wait(), replies.Close() })
	_, _ = input.Close(), output.Close()

	b := &tab{t: t, commands: commands, replies: bufio.NewReader(replies), address: "file://" + path}
	target := b.call("Target.createTarget", object{"url": "about:blank"})["targetId"]
	b.session = b.call("Target.attachToTarget", object{"targetId": target, "flatten": true})["sessionId"].(string)
	b.call("Runtime.enable", nil)
	b.resize(1024)
	b.open("")
	return b
}

func (b *tab) resize(width int) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": false})
}

// show opens another page in the same browser, which is slow to start.
func (b *tab) show(content []byte, fragment string) {
	b.t.Helper()
	must(b.t, os.WriteFile(strings.TrimPrefix(b.address, "file://"), content, 0o600))
	b.open(fragment)
}

// call sends a command and returns its result. An error in the page's script fails the test.
func (b *tab) call(method string, params object) object {
	b.t.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  object `json:"params,omitempty"`
		Session string `json:"sessionId,omitempty"`
	}{b.lastID, method, params, b.session})
	must(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	must(b.t, err)
	for {
		message, err := b.replies.ReadBytes(0)
		must(b.t, err)
		var reply struct {
			ID            int
			Method        string
			Result, Error object
		}
		must(b.t, json.Unmarshal(message[:len(message)-1], &reply))
		if reply.Error != nil || reply.Method == "Runtime.exceptionThrown" || reply.Result["exceptionDetails"] != nil {
			b.t.Fatalf("%s: %s", method, message)
		}
		if reply.ID == b.lastID {
			return reply.Result
		}
	}
}

// open loads the page afresh, as a link from elsewhere does.
func (b *tab) open(fragment string) {
	b.t.Helper()
	b.call("Page.navigate", object{"url": "about:blank"})
	b.call("Page.navigate", object{"url": b.address + fragment})
	b.eval(`document.readyState === "complete" || new Promise((loaded) => addEventListener("load", () => loaded(true)))`)
}

// eval returns the value of an expression, once the page has been drawn.
func (b *tab) eval(expression string) any {
	b.t.Helper()
	code := fmt.Sprintf("(async () => {%s await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))); return %s})()", helpers, expression)
	return b.call("Runtime.evaluate", object{"expression": code, "awaitPromise": true, "returnByValue": true})["result"].(object)["value"]
}

func (b *tab) want(expression string, want any) {
	b.t.Helper()
	if got := b.eval(expression); fmt.Sprint(got) != fmt.Sprint(want) {
		b.t.Errorf("%s is %v, want %v", expression, got, want)
	}
}

// drag presses the mouse at one share of an element's width, and lets go at another.
func (b *tab) drag(selector string, from, to float64) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`$(%q).scrollIntoView({block: "nearest"})`, selector))
	box := b.eval(fmt.Sprintf(`box(%q).toJSON()`, selector)).(object)
	mouse := func(event, button string, share float64) {
		b.call("Input.dispatchMouseEvent", object{"type": event, "button": button, "clickCount": 1,
			"x": box["x"].(float64) + share*box["width"].(float64), "y": box["y"].(float64) + box["height"].(float64)/2})
	}
	mouse("mouseMoved", "none", from)
	mouse("mousePressed", "left", from)
	if to != from {
		mouse("mouseMoved", "left", to)
	}
	mouse("mouseReleased", "left", to)
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.drag(selector, 0.5, 0.5)
}
