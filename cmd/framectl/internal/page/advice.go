package page

// Advice is what a user could cut from a trace. Every saving is measured by a replay, in kernel tokens
// sent, against the run that the page shows.
type Advice struct {
	// Options would each save tokens alone. The best comes first.
	Options []Saving
	// Together is all of Options at once. The page shows it when there are several.
	Together Saving
	// Secrets are the fields that look like secrets, and that the run sent.
	Secrets []Secret
	// Unmatched are the user's own patterns that matched nothing.
	Unmatched []Unmatched
}

// Best returns the most that the options save. There must be one.
func (a *Advice) Best() Saving {
	if len(a.Options) > 1 {
		return a.Together
	}
	return a.Options[0]
}

// Saving is one or more options, and what they save.
type Saving struct {
	// About says what is lost, such as "leave out pods.*.metadata.managedFields". Together needs none.
	About string
	// Paste is the text to copy, such as --omit '**.managedFields'.
	Paste string
	// Tokens is how many fewer are sent. The page works out the percentage.
	Tokens int
}

// Secret is a field that looks like a secret. It never holds the value.
type Secret struct {
	// Pattern matches the field, for the option redact.
	Pattern string
	// Paste is the text to copy, such as --redact '**.password'.
	Paste string
}

// Unmatched is a pattern that matched nothing, and the option that it was given in.
type Unmatched struct {
	Option, Pattern string
}
