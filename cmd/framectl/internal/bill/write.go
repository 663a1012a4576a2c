package bill

import (
	"fmt"
	"math"
	"strings"
)

// alternatives returns the ways to send JSON that the model allows. The bill is compared with the first.
func (b *Bill) alternatives() []*Row {
	if b.model().Binds {
		return []*Row{&b.Appended}
	}
	return []*Row{&b.Last, &b.InSystem, &b.Appended}
}

// Rows returns the rows in the order that they are shown.
func (b *Bill) Rows() []*Row {
	rows := []*Row{&b.Auto}
	if b.Named.Name != "" {
		rows = append(rows, &b.Named)
	}
	return append(append(rows, b.alternatives()...), &b.NoState)
}

// Baseline returns the user's free alternative.
func (b *Bill) Baseline() *Row { return b.alternatives()[0] }

// Times says what a row costs as a multiple of the baseline.
func (b *Bill) Times(row *Row) string { return fmt.Sprintf("%.2fx", row.Total/b.Baseline().Total) }

// Share returns what the state adds to a row's bill.
func (b *Bill) Share(row *Row) float64 { return row.Total - b.NoState.Total }

// Verdict says in a few sentences who would gain, and who would not.
func (b *Bill) Verdict() []string {
	baseline := b.Baseline()
	verdict := []string{fmt.Sprintf("With the policy auto, the input costs %s with %s.", against(&b.Auto, baseline), baseline.called)}
	if b.model().Binds {
		verdict = append(verdict, "This model binds its thinking to all that came before, so JSON cannot be sent in another way.")
	} else {
		verdict = append(verdict, fmt.Sprintf("It costs %s with %s.", against(&b.Auto, &b.InSystem), b.InSystem.called))
	}
	verdict = append(verdict, fmt.Sprintf("If your agent does not resend its state today, it will pay %s it does now.", against(&b.Auto, &b.NoState)))
	if b.Named.Name != "" {
		verdict = append(verdict, fmt.Sprintf("With the policy %s, the input costs %s with %s.", b.Named.Name, against(&b.Named, baseline), baseline.called))
	}
	if b.isCut {
		verdict = append(verdict, "The JSON rows are of the uncut state, so they do not gain from omit, redact or round.")
	}
	return verdict
}

func against(row, other *Row) string {
	switch change := math.Round(100 * (row.Total/other.Total - 1)); {
	case change < 0:
		return fmt.Sprintf("%.0f%% less than", -change)
	case change > 0:
		return fmt.Sprintf("%.0f%% more than", change)
	}
	return "about the same as"
}

// Text gives the bill as a table, and its verdict.
func (b *Bill) Text() string {
	text := "\nbill       the input tokens of the whole run, weighted by price. framectl replay --help has the flags for these:\n"
	text += "           " + strings.Join(b.Describe(), "\n           ") + fmt.Sprintf("\n%32s %22s\n", "whole bill", "state's share")
	for _, row := range b.Rows() {
		text += fmt.Sprintf("  %-19s %10.0f %7s %14.0f  %s\n", row.Name, row.Total, b.Times(row), b.Share(row), row.About)
	}
	return text + "\n" + strings.Join(b.Verdict(), "\n") + "\n"
}
