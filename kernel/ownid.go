package kernel

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// How plainly a field is a row's own id. The lowest is taken.
const (
	plainID    = iota + 1 // id
	thingID               // order_id, in orders
	uniqueID              // uuid
	plainKey              // key
	marketName            // symbol
	plainName             // name
	thingName             // sector or sector_name, in sectors
	notAnID
)

var idRanks = map[string]int{
	"id": plainID, "uuid": uniqueID, "guid": uniqueID, "key": plainKey, "slug": plainKey,
	"symbol": marketName, "ticker": marketName, "sku": marketName, "name": plainName, "hostname": plainName,
}

var (
	// Many of these can have one symbol or name, so that is not their id even while it happens to differ.
	occurrences = []string{
		"orders", "trades", "fills", "executions", "transactions", "signals", "events", "alerts", "calls", "messages", "history", "log", "logs",
	}
	// These say nothing of what a list holds, so the name above them is used.
	vagueNames = []string{"items", "rows", "data", "results", "list", "entries", "records", "values", "open", "active", "pending"}
	// These describe the row that they stand in. Any other object in a row may be a related thing.
	ownObjects = []string{"metadata", "attributes", "properties"}
)

// ownID returns the field that is plainly the id of a row, in the list at an anchor.
func ownID(row *notation.Node, list notation.Anchor) (field notation.Field, found bool) {
	if row.Member("id") != nil {
		return notation.Field{Name: "id"}, true
	}
	best := math.MaxInt
	eachID(row, list, func(other notation.Field, rank int) {
		if rank < best {
			field, best = other, rank
		}
	})
	return field, best != math.MaxInt
}

// eachID visits each field that could be the id of a row. The plainest has the lowest rank.
func eachID(row *notation.Node, list notation.Anchor, visit func(field notation.Field, rank int)) {
	things := folded(list[len(list)-1])
	if len(list) > 1 && slices.Contains(vagueNames, things) {
		things = folded(list[len(list)-2])
	}
	consider := func(holder *notation.Node, object string, worst, behind int) {
		for i := range holder.Members {
			if member := &holder.Members[i]; member.Kind == notation.Scalar {
				if rank := rankAsID(folded(member.Name), things); rank <= worst {
					visit(notation.Field{Object: object, Name: member.Name}, behind+rank)
				}
			}
		}
	}
	consider(row, "", thingName, 0)
	if name := (notation.Field{Object: "metadata", Name: "name"}); name.In(row) != nil {
		visit(name, notAnID) // Kubernetes, whose events have their own names too
	}
	for i, object := range ownObjects {
		if holder := row.Member(object); holder != nil && holder.Kind == notation.Object {
			consider(holder, object, uniqueID, (i+1)*notAnID)
		}
	}
}

func rankAsID(field, things string) int {
	rank, usual := idRanks[field]
	switch {
	case usual && rank >= marketName && slices.ContainsFunc(occurrences, func(word string) bool { return strings.HasSuffix(things, word) }):
		return notAnID
	case usual:
		return rank
	}
	for _, ending := range []string{"id", "uuid", "key", "number"} {
		if thing, cut := strings.CutSuffix(field, ending); cut && isListOf(things, thing) {
			return thingID
		}
	}
	if thing, named := strings.CutSuffix(field, "name"); isListOf(things, thing) && (named || strings.HasSuffix(things, "s")) &&
		!slices.Contains(occurrences, thing+"s") && !slices.Contains(vagueNames, things) {
		return thingName
	}
	return notAnID
}

// isListOf reports whether a list's name, such as open_orders or order_history, says that it holds such things.
func isListOf(things, thing string) bool {
	if len(thing) < 3 {
		return false
	}
	stem, endsInY := strings.CutSuffix(thing, "y")
	for _, ending := range []string{"s", "es", "list", "history", "queue"} {
		if rest, cut := strings.CutSuffix(things, ending); cut && strings.HasSuffix(rest, thing) {
			return true
		}
	}
	return endsInY && strings.HasSuffix(things, stem+"ies")
}

// folded returns a name in lower case, without quotes or what parts its words.
func folded(name string) string {
	var room [64]byte
	return string(appendFolded(room[:0], name))
}

func appendFolded(dst []byte, name string) []byte {
	for _, r := range name {
		switch {
		case r >= utf8.RuneSelf:
			dst = utf8.AppendRune(dst, unicode.ToLower(unicode.ToUpper(r)))
		case 'A' <= r && r <= 'Z':
			dst = append(dst, byte(r)+'a'-'A')
		case r != '_' && r != '-' && r != ' ' && r != '"':
			dst = append(dst, byte(r))
		}
	}
	return dst
}
