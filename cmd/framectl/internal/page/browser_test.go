package page

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

const shownWake = `$("#number").value`

func TestHostileStateStaysTextInABrowser(t *testing.T) {
	const attack = `</script></pre></td><img src=x onerror=alert(1)><script>alert(2)</script><!--<script> &amp; {{.}} '"é😀`
	key, _ := json.Marshal(attack)
	state := func(row string, n int) *pb.FrameStreamRequest {
		request := servertest.JSON(fmt.Sprintf(`{%s:{%[1]s:%[1]s,"n":"é%d😀",%q:1}}`, key, n, row))
		request.Options = &pb.Options{Encoding: pb.Encoding_ENCODING_FIELDS}
		request.Panes = []*pb.Pane{{Title: attack, Body: attack}}
		return request
	}
	saving := Saving{About: attack, Paste: attack, Tokens: 1}
	advice := &Advice{Options: []Saving{saving, saving}, Together: saving, Secrets: []Secret{{attack, attack}}, Unmatched: []Unmatched{{attack, attack}}}
	page, content := renderWith(t, advice, attack, []*pb.FrameStreamRequest{state("a", 1), state("b", 1), state("b", 2), state("b", 30)})
	if page.wakes[1].Detail == "" || page.wakes[3].Splice == nil {
		t.Fatalf("the trace must force a keyframe and end in deltas: %+v", page.wakes)
	}

	b := inChromium(t, content)
	b.open("#wake=4")
	b.want(`["script", "canvas", "img, link, [src]"].map((selector) => all(selector).length)`, []int{2, 1, 0})
	b.want(`all("*").flatMap((element) => element.getAttributeNames()).filter((name) => name.startsWith("on"))`, []string{})
	b.want(`$("#frame").textContent`, page.wakes[3].Text)
	b.want(`$("#complete").textContent`, page.complete)
	b.want(`all("#cut td:first-child, .paste code, #unmatched code").map((cell) => cell.textContent).filter((text) => text !== "All together")`,
		slices.Repeat([]string{attack}, 9))
	for _, place := range []string{"h1", "#fields", "#causes", "#frame", "mark"} {
		b.want(fmt.Sprintf(`$(%q).textContent.includes("<img src=x onerror=alert(1)>")`, place), true)
	}
}

func TestThePageTellsTransientFramesFromKeptOnes(t *testing.T) {
	requests := servertest.Example(t, "day")[:40]
	requests[0].Options = &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_CHECKPOINTED}
	page, content := render(t, "day", requests)
	transient := slices.IndexFunc(page.wakes, func(w wake) bool { return w.Transient && w.Reason == "" })
	b := inChromium(t, content)
	for number, want := range map[int]string{1: "Sent: a keyframe (open), kept in the history", transient + 1: "Sent: a delta, transient"} {
		b.open(fmt.Sprintf("#wake=%d", number))
		b.want(`$("#frame-caption").textContent.replace(/, \d+ tokens/, "")`, want)
	}
}

func TestANewcomerIsToldWhatToUseAndWhatToCut(t *testing.T) {
	requests := servertest.Example(t, "cluster")[:8]
	page, plain := render(t, "cluster", requests)
	if strings.Contains(string(plain), "What to cut") {
		t.Error("the page gives advice, though none was sought")
	}
	sent := 0
	for _, w := range page.wakes {
		sent += int(w.Sent)
	}
	const both = `--options '{"omit":["**.managedFields","**.uid"]}'`
	_, content := renderWith(t, &Advice{
		Options: []Saving{
			{"leave out **.managedFields", `--options '{"omit":["**.managedFields"]}'`, sent / 4},
			{"leave out **.uid", `--options '{"omit":["**.uid"]}'`, sent / 10},
		},
		Together:  Saving{Paste: both, Tokens: sent * 3 / 10},
		Secrets:   []Secret{{"**.env.*.value", `--options '{"redact":["**.env.*.value"]}'`}},
		Unmatched: []Unmatched{{"redact", "**.pasword"}},
	}, "cluster", requests)
	b := inChromium(t, content)

	b.want(`/^With the policy auto, the input costs \d+% less/.test($("p").textContent) && inWindow("p")`, true)
	b.want(`$("#verdict").innerText.includes("would take 30.0% off")`, true)
	b.want(`all("#cut > table td:last-child").map((cell) => cell.textContent)`, []string{"25.0%", "10.0%", "30.0%"})
	b.want(`$("#secrets code:has(.dotted)").textContent`, "**.env.*.value")
	b.want(`$("#unmatched li").textContent`, "**.pasword in redact")
	b.want(`all("#verdict a").map((link) => link.hash)`, []string{"#cut", "#secrets", "#unmatched"})

	b.call("Browser.grantPermissions", object{"permissions": []string{"clipboardReadWrite", "clipboardSanitizedWrite"}})
	b.click("#together button")
	b.want(`navigator.clipboard.readText()`, both)
	b.click("#together code")
	b.want(`getSelection().toString()`, both)

	// Every link within the page leads somewhere, and reading a term leaves the wake as it is.
	b.want(`all("a").map((link) => link.hash).filter((hash) => !hash.startsWith("#wake=") && !$(hash))`, []string{})
	b.click("#next")
	b.click(`a[href="#term-JSON-last"]`)
	b.want(`inWindow(":target") && $(":target dd").textContent.includes("minified JSON")`, true)
	b.want(shownWake, 3)

	const fieldsShown = `all("#fields td code").filter((name) => name.checkVisibility()).length`
	b.want(fieldsShown, rowsShown)
	b.click("#fields button")
	b.want(fieldsShown, len(page.costs.byAnchor))
	// Some names take several lines, but no part between two dots does.
	b.want(`all("#fields td code").some((name) => name.offsetHeight > 25)`, true)
	b.want(`all("#fields td code").flatMap((name) => {
		const parts = [], texts = document.createTreeWalker(name, NodeFilter.SHOW_TEXT), range = new Range();
		while (texts.nextNode()) {
			range.selectNodeContents(texts.currentNode);
			if (range.getClientRects().length > 1) parts.push(texts.currentNode.data);
		}
		return parts;
	})`, []string{})
	b.want(`document.documentElement.scrollWidth <= innerWidth`, true)
	b.click("#fields button")
	b.want(fieldsShown, rowsShown)
}

func TestTheFirstChangeIsTheNewLineAndNotItsHeading(t *testing.T) {
	plan := strings.Repeat(`a step\n`, 80)
	_, content := render(t, "", []*pb.FrameStreamRequest{servertest.JSON(`{"plan":"` + plan + `"}`), servertest.JSON(`{"plan":"` + plan + `ship it\n"}`)})
	inChromium(t, content).want(`[all("mark").length, inPane(".current"), $(".current").textContent]`, []any{2, true, "> ship it\n"})
}

// The long trace has more wakes than a chart has pixels, and more lines than the reader shows.
const longWakes, peakWake, removalWake = 600, 300, 400

func longTrace() (requests []*pb.FrameStreamRequest) {
	for wake := 1; wake <= longWakes; wake++ {
		state := object{"m_count": 1000 + min(wake, removalWake-1), "z_note": "quiet"}
		for i := range 40 {
			state[fmt.Sprint("a", i)], state[fmt.Sprint("n", i)] = i, i
		}
		if wake >= peakWake {
			state["z_note"] = strings.Repeat("loud ", 60)
		}
		if wake >= removalWake {
			delete(state, "n5")
		}
		text, _ := json.Marshal(state)
		requests = append(requests, servertest.JSON(string(text)))
	}
	requests[0].Options = &pb.Options{RefreshAfter: new(uint32(longWakes))}
	return requests
}

func TestAReaderFindsAWakeAndItsChanges(t *testing.T) {
	_, content := render(t, "long", longTrace())
	b := inChromium(t, content)
	const readerInView, chart = `inWindow("#reader")`, "#tokens .u-over"
	clickChart := func(selector string, wake float64) { b.drag(selector, wake/longWakes, wake/longWakes) }
	b.want(`scrollY`, 0)
	b.want(readerInView, false)

	// A click beside a peak picks it. A click on level ground stays where it is.
	clickChart(chart, peakWake+6)
	b.want(shownWake, peakWake)
	b.want(readerInView, true)
	b.want(`location.hash`, fmt.Sprint("#wake=", peakWake))
	for _, selector := range []string{chart} {
		b.open("")
		clickChart(selector, 100)
		b.want(`Math.abs(`+shownWake+` - 100) <= 3 && `+readerInView, true)
	}

	// A drag zooms and picks no wake. The peak's neighbours can then be picked.
	b.open("")
	b.drag(chart, (peakWake-10.0)/longWakes, (peakWake+10.0)/longWakes)
	b.want(`[scrollY, `+shownWake+`]`, []int{0, 2})
	b.drag(chart, 0.7, 0.7)
	b.want(fmt.Sprintf(`%s > %d && %[1]s < %[2]d + 8`, shownWake, peakWake), true)
	b.click("#tokens-zoom-out")
	b.want(`$("#tokens-zoom-out").hidden`, true)

	b.open(fmt.Sprint("#wake=", peakWake))
	b.want(readerInView, true)
	b.want(`[$("#complete").scrollTop > 0, inPane("mark"), $("mark").textContent]`, []any{true, true, "m_count=1300\n"})
	b.want(`inPane("mark:last-of-type")`, false)
	b.click("#next-change")
	b.want(`inPane("mark:last-of-type")`, true)
	b.click("#next")
	b.want(`[`+shownWake+`, inPane("mark"), $("mark").textContent]`, []any{peakWake + 1, true, "m_count=1301\n"})
	b.click("#previous")
	b.want(shownWake, peakWake)

	// A line that left is a change too.
	b.open(fmt.Sprint("#wake=", removalWake))
	b.want(`[all("mark").length, inPane("mark"), $("mark").nextSibling.data.split("\n")[0]]`, []any{1, true, "n6=6"})

	for range 2 { // the second time, the address is already the link's
		b.click(`#causes a[href="#wake=1"]`)
		b.want(`[`+shownWake+`, `+readerInView+`, $("#previous").disabled, all("mark").length]`, []any{1, true, true, 0})
	}
	b.open("#wake=99999")
	b.want(`[`+shownWake+`, $("#next").disabled]`, []any{longWakes, true})
}
