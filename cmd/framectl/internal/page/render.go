package page

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"regexp"
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/bill"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
	//go:embed uplot/uPlot.iife.min.js
	chartScript string
	//go:embed uplot/uPlot.min.css
	chartStyle string
	//go:embed uplot/LICENSE
	chartLicence string
)

// rowsShown is the length of each ranking until it is opened.
const rowsShown = 10

// piece is a run of text that ends where a line may break: after a dot, a comma or a space.
var piece = regexp.MustCompile(`[^., ]*[., ]+|[^., ]+`)

// Render returns the page of a run that has at least one frame.
func (p *Page) Render(title string, summary *replay.Summary, costs *bill.Bill) ([]byte, error) {
	printer := message.NewPrinter(language.English)
	page, err := template.New("page").Funcs(template.FuncMap{
		"count":   func(n int) string { return printer.Sprintf("%d", n) },
		"rounded": func(n float64) string { return printer.Sprintf("%.0f", n) },
		"percent": func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
		"share":   func(part float64) float64 { return part / float64(summary.Sent) },
		"saves":   func(s Saving) float64 { return float64(s.Tokens) / float64(summary.Sent) },
		"pieces":  func(text string) []string { return piece.FindAllString(text, -1) },
		"term": func(name string) term {
			return terms[slices.IndexFunc(terms, func(t term) bool { return t.Name == name })]
		},
		"why":    func(reason string) string { return reasonMeans[reason] },
		"folded": func(row int) bool { return row >= rowsShown },
	}).Parse(layout)
	if err != nil {
		return nil, err
	}
	code := "/*! uPlot\n" + chartLicence + "*/\n" + chartScript + "\n" + script
	hash := sha256.Sum256([]byte(code))
	var out bytes.Buffer
	err = page.Execute(&out, map[string]any{
		"Title": title, "Summary": summary, "Keyframes": summary.Frames - summary.Deltas, "Bill": costs,
		"Advice": p.Advice, "Anchors": p.costs.ranked(), "Causes": p.rankedCauses(), "RowsShown": rowsShown, "Terms": terms,
		"Data":  map[string]any{"wakes": p.wakes},
		"Style": template.CSS(chartStyle + style), "Script": template.JS(code),
		// The browser runs this one script and loads nothing, whatever the state might hold.
		"Policy": "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'",
	})
	return out.Bytes(), err
}
