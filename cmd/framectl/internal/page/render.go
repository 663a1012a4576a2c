package page

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"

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
	//go:embed marks.js
	marksScript string
	//go:embed page.js
	script string
	//go:embed uplot/uPlot.iife.min.js
	chartScript string
	//go:embed uplot/uPlot.min.css
	chartStyle string
	//go:embed uplot/LICENSE
	chartLicence string
)

// Render returns the page of a run that has at least one frame.
func (p *Page) Render(title string, summary *replay.Summary, costs *bill.Bill, warnings []string) ([]byte, error) {
	printer := message.NewPrinter(language.English)
	page, err := template.New("page").Funcs(template.FuncMap{
		"count":   func(n int) string { return printer.Sprintf("%d", n) },
		"rounded": func(n float64) string { return printer.Sprintf("%.0f", n) },
	}).Parse(layout)
	if err != nil {
		return nil, err
	}
	code := "/*! uPlot\n" + chartLicence + "*/\n" + chartScript + "\n" + marksScript + script
	hash := sha256.Sum256([]byte(code))
	var out bytes.Buffer
	err = page.Execute(&out, map[string]any{
		"Title": title, "Summary": summary, "Keyframes": summary.Frames - summary.Deltas, "Bill": costs, "Advice": p.Advice, "Warnings": warnings,
		"Data":  map[string]any{"turns": p.turns, "policy": costs.Shown().Name, "reasons": reasonMeans},
		"Style": template.CSS(chartStyle + style), "Script": template.JS(code),
		// The browser runs this one script and loads nothing, whatever the state might hold.
		"Policy": "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'",
	})
	return out.Bytes(), err
}
