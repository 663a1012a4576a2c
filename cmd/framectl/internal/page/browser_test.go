//go:build browser

package page

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/advice"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

const shownTurn = `$("#number").value`

func TestHostileStateStaysTextInABrowser(t *testing.T) {
	const attack = `</script></pre></td><img src=x onerror=alert(1)><script>alert(2)</script><!--<script> &amp; {{.}} '"é😀`
	key, _ := json.Marshal(attack)
	state := func(row string, n int) *pb.FrameStreamRequest {
		request := servertest.JSON(fmt.Sprintf(`{%s:{%[1]s:%[1]s,"n":"é%d😀",%q:1}}`, key, n, row))
		request.Options = &pb.Options{Encoding: pb.Encoding_ENCODING_FIELDS}
		request.Panes = []*pb.Pane{{Title: attack, Body: attack}}
		return request
	}
	choices := []advice.Choice{{Flag: attack, About: attack}}
	page, content := renderWith(t, &Page{Advice: &advice.Advice{Cuts: choices, Secrets: choices}}, true, attack, []*pb.FrameStreamRequest{state("a", 1), state("b", 1), state("b", 2), state("b", 30)})
	if page.turns[1].Detail == "" || page.turns[3].Splice == nil {
		t.Fatalf("the trace must force a keyframe and end in deltas: %+v", page.turns)
	}

	b := inChromium(t, content)
	b.open("#turn=4")
	b.want(`["script", "canvas", "img, link, [src]"].map((selector) => all(selector).length)`, []int{2, 1, 0})
	b.want(`all("*").flatMap((element) => element.getAttributeNames()).filter((name) => name.startsWith("on"))`, []string{})
	b.want(`$("#frame").textContent`, page.turns[3].Text)
	b.want(`$("#complete").textContent`, string(page.complete))
	b.want(`all(".paste code").map((code) => code.textContent)`, []string{attack, attack})
	b.open("#turn=2")
	for _, place := range []string{"h1", ".warning:last-child", "li span", "#frame-caption", "#frame"} {
		b.want(fmt.Sprintf(`$(%q).textContent.includes("</script></pre>")`, place), true)
	}
}

func TestThePageLeadsWithTheBillAndWorksOnAPhone(t *testing.T) {
	cuts := []advice.Choice{{Flag: "--omit 'pods.items.*.metadata.annotations.lastAppliedConfiguration'", About: "bookkeeping, to judge by its name", Percent: 18.5}}
	for length := 20; length < 40; length += 2 { // some of these fill their line, so a wider button would wrap them
		cuts = append(cuts, advice.Choice{Flag: "--omit '" + strings.Repeat("a", length) + "'", About: "a field"})
	}
	_, content := renderWith(t, &Page{Advice: &advice.Advice{Cuts: cuts, Secrets: cuts[:1]}}, false, "pat", servertest.Example(t, "pat")[:2])
	b := inChromium(t, content)
	// The delta saves tokens, but too few to pay for the legend.
	b.want(`/^With the policy auto, the input costs \d+% more than with JSON/.test($("p").textContent) && inWindow("#bill")`, true)
	b.want(`/saved/.test(document.body.innerText)`, false)
	b.want(`["#sizes h2", "#advice p", "#frame-caption"].map((place) => $(place).textContent.includes("auto"))`, []bool{true, true, true})
	b.want(`$("#advice b").textContent`, "Saves 18.5%:")
	b.want(`!!$($("#verdict a").hash)`, true)

	b.resize(390)
	b.open("")
	b.want(`document.documentElement.scrollWidth`, b.eval(`document.documentElement.clientWidth`))
	b.want(`all("li span, li code, #slider").filter((part) => part.offsetWidth < 200).length`, 0)
	b.call("Browser.grantPermissions", object{"permissions": []string{"clipboardReadWrite", "clipboardSanitizedWrite"}})
	const layout = `all(".paste button").map((button) => [button.offsetTop, button.offsetWidth])`
	before := b.eval(layout)
	for i, cut := range cuts {
		b.click(fmt.Sprintf("li:nth-child(%d) button", i+1))
		b.want(`navigator.clipboard.readText()`, cut.Flag)
		b.want(layout, before)
	}
}

func TestTheMarksAreTheWordsThatTheDeltaSays(t *testing.T) {
	const marks = `all("mark").map((mark) => mark.textContent.trim())`
	var words []string
	for i := range 20_000 {
		words = append(words, fmt.Sprint("word", i%5000))
	}
	line, plan := strings.Join(words, " "), strings.Repeat(`a step\n`, 80)
	state := func(a int, line, plan string) *pb.FrameStreamRequest {
		return servertest.JSON(fmt.Sprintf(`{"a":%d.5,"line":"%s","plan":"%s"}`, a, line, plan))
	}
	edited := strings.Replace(strings.Replace(line, "word7 ", "seven ", 1), "word4000 ", "many ", 1)
	_, content := render(t, "", []*pb.FrameStreamRequest{state(1, line, plan), state(1, edited, plan), state(1, edited, plan+`ship it\n`)})
	b := inChromium(t, content)
	b.want(marks, []string{"seven", "many"})
	b.click("#next") // the heading's count of lines changes too
	b.want(marks, []string{"> ship it"})
	b.want(`inPane(".current")`, true)

	// A delta that follows a transient one repeats its changes.
	requests := []*pb.FrameStreamRequest{state(1, "old", plan), state(2, "old", plan), state(2, "new", plan)}
	requests[0].Options = &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_CHECKPOINTED}
	_, content = render(t, "", requests)
	b.show(content, "#turn=2")
	b.want(`$("#frame-caption").textContent.replace(/\d+/, "N")`, "The policy checkpointed sends a delta of N tokens. It is not stored in the history.")
	b.click("#next")
	b.want(marks, []string{"2.5", "new"})
	b.want(`$("#complete-caption").textContent.endsWith("2 changes since turn 1")`, true)

	_, content = renderWith(t, &Page{}, false, "", []*pb.FrameStreamRequest{state(1, "old", plan), state(1, "old", plan)})
	b.show(content, "#turn=2")
	b.want(`[$("#frame-caption").textContent.includes("auto sends nothing"), $("#frame").textContent]`, []any{true, ""})
}

// The long trace has more turns than a chart has pixels, and more lines than the reader shows.
const longTurns, peakTurn, removalTurn = 3000, 1500, 2000

func longTrace() (requests []*pb.FrameStreamRequest) {
	for turn := 1; turn <= longTurns; turn++ {
		state := object{"m_count": 1000 + min(turn, removalTurn-1), "z_note": "quiet"}
		for i := range 40 {
			state[fmt.Sprint("a", i)], state[fmt.Sprint("n", i)] = i, i
		}
		if turn >= peakTurn {
			state["z_note"] = strings.Repeat("loud ", 600)
		}
		if turn >= removalTurn {
			delete(state, "n5")
		}
		text, _ := json.Marshal(state)
		requests = append(requests, servertest.JSON(string(text)))
	}
	requests[0].Options = &pb.Options{RefreshAfter: new(uint32(longTurns))}
	requests[peakTurn-8].Holds = new("") // a small keyframe stands beside the peak
	return requests
}

func TestAReaderFindsATurnAndItsChanges(t *testing.T) {
	_, content := render(t, "long", longTrace())
	b := inChromium(t, content)
	const readerInView, chart = `inWindow("#reader")`, "#tokens .u-over"
	clickChart := func(turn float64) { b.drag(chart, turn/longTurns, turn/longTurns) }
	b.want(`scrollY`, 0)
	b.want(readerInView, false)

	// A click beside a peak picks it. A click on level ground stays where it is.
	clickChart(peakTurn - 12)
	b.want(shownTurn, peakTurn)
	b.want(readerInView, true)
	b.want(`location.hash`, fmt.Sprint("#turn=", peakTurn))
	b.open("")
	clickChart(500)
	b.want(`Math.abs(`+shownTurn+` - 500) <= 15 && `+readerInView, true)

	// A drag zooms and picks no turn. The peak's neighbours can then be picked.
	b.open("")
	b.drag(chart, (peakTurn-50.0)/longTurns, (peakTurn+50.0)/longTurns)
	b.want(`[scrollY, `+shownTurn+`]`, []int{0, 2})
	b.drag(chart, 0.7, 0.7)
	b.want(fmt.Sprintf(`%s > %d && %[1]s < %[2]d + 40`, shownTurn, peakTurn), true)
	b.click("#zoom-out")
	b.want(`$("#zoom-out").hidden`, true)

	b.open(fmt.Sprint("#turn=", peakTurn))
	b.want(readerInView, true)
	b.want(`[$("#complete").scrollTop > 0, inPane("mark"), $("mark").textContent]`, []any{true, true, "2500"})
	b.want(`inPane("mark:last-of-type")`, false)
	b.click("#next-change")
	b.want(`inPane("mark:last-of-type")`, true)
	b.click("#next")
	b.want(`[`+shownTurn+`, inPane("mark"), $("mark").textContent]`, []any{peakTurn + 1, true, "2501"})
	b.click("#previous")
	b.want(shownTurn, peakTurn)

	// A line that left is a change too.
	b.open(fmt.Sprint("#turn=", removalTurn))
	b.want(`[all("mark").length, inPane("mark"), $("mark").nextSibling.data.split("\n")[0]]`, []any{1, true, "n6=6"})

	b.open("#turn=1")
	b.want(`[$("#previous").disabled, all("mark").length]`, []any{true, 0})
	b.open("#turn=99999")
	b.want(`[`+shownTurn+`, $("#next").disabled]`, []any{longTurns, true})
}
