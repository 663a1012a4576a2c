package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/bill"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
)

//go:embed page.html page.css marks.js page.js uplot/uPlot.* uplot/LICENSE
var files embed.FS

func joined(names ...string) (text string) {
	for _, name := range names {
		content, _ := files.ReadFile(name) // it is embedded
		text += string(content)
	}
	return text
}

// Render returns the page of a run that has at least one frame.
func (p *Page) Render(title string, summary *replay.Summary, costs *bill.Bill, warnings []string) ([]byte, error) {
	printer := message.NewPrinter(language.English)
	page, err := template.New("page").Funcs(template.FuncMap{
		"count":   func(n int) string { return printer.Sprintf("%d", n) },
		"rounded": func(n float64) string { return printer.Sprintf("%.0f", n) },
	}).Parse(joined("page.html"))
	if err != nil {
		return nil, err
	}
	code := "/*! uPlot\n" + joined("uplot/LICENSE") + "*/\n" + joined("uplot/uPlot.iife.min.js") + "\n" + joined("marks.js", "page.js")
	hash := sha256.Sum256([]byte(code))
	var out bytes.Buffer
	err = page.Execute(&out, map[string]any{
		"Title": title, "Summary": summary, "Keyframes": summary.Frames - summary.Deltas, "Bill": costs, "Advice": p.Advice, "Warnings": warnings,
		"Data":  map[string]any{"turns": p.turns, "policy": costs.Shown().Name, "reasons": reasonMeans},
		"Style": template.CSS(joined("uplot/uPlot.min.css", "page.css")), "Script": template.JS(code),
		// The browser runs this one script and loads nothing, whatever the state might hold.
		"Policy": "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'",
	})
	return out.Bytes(), err
}
