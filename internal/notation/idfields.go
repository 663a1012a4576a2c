package notation

import (
	"iter"
	"strings"
)

// IDField is where a row keeps its id: in a field of its own, or of one of its objects.
type IDField struct{ Object, Name string }

func (f IDField) String() string {
	if f.Object == "" {
		return f.Name
	}
	return f.Object + "." + f.Name
}

// Holder returns the object of a row that should have the field, or nil.
func (f IDField) Holder(row *Node) *Node {
	if row.Kind == Object && f.Object != "" {
		row = row.Member(f.Object)
	}
	if row == nil || row.Kind != Object {
		return nil
	}
	return row
}

// In returns the field of a row, or nil.
func (f IDField) In(row *Node) *Node {
	if holder := f.Holder(row); holder != nil {
		return holder.Member(f.Name)
	}
	return nil
}

// Each of these tells fields that may be ids, in the order in which they are tried.
var (
	usualIDs = []func(field string) bool{
		called("id"), called("key"), called("symbol"), called("ticker"), called("name"),
		// A bare ID comes last: it is often a database's row number, such as OBJECTID, which can change.
		endsIn("_id", "_ID"), endsIn("Id"), endsIn("ID"),
	}
	timeIDs  = []func(field string) bool{called("date"), called("timestamp")}
	rarerIDs = []func(field string) bool{
		called("uuid"), called("guid"), called("slug"), called("sku"), called("hostname"), called("host"),
		endsIn("_key", "Key", "_name", "Name", "_number", "Number"),
	}
)

func called(name string) func(string) bool {
	return func(field string) bool { return len(field) == len(name) && strings.EqualFold(field, name) }
}

func endsIn(endings ...string) func(string) bool {
	return func(field string) bool {
		for _, ending := range endings {
			if strings.HasSuffix(strings.TrimSuffix(field, `"`), ending) {
				return true
			}
		}
		return false
	}
}

// LikelyIDs yields the fields of a row that may name it and its neighbours, the likeliest first.
func LikelyIDs(row *Node) iter.Seq[IDField] {
	return func(yield func(IDField) bool) {
		nested := func(ids []func(string) bool) bool {
			for i := range row.Members {
				if object := &row.Members[i]; object.Kind == Object && !yieldIDs(object, object.Name, ids, yield) {
					return false
				}
			}
			return true
		}
		own := func(ids []func(string) bool) bool { return yieldIDs(row, "", ids, yield) }
		if !own(usualIDs) || !own(timeIDs) || !nested(usualIDs) || !own(rarerIDs) || !nested(rarerIDs) || !wrapsRows(row) {
			return
		}
		// Nothing inside an unnamed row can be edited, so for one that wraps rows any name is better.
		for i := range row.Members {
			if field := &row.Members[i]; isWord(field) && !yield(IDField{Name: field.Name}) {
				return
			}
		}
	}
}

func yieldIDs(holder *Node, object string, ids []func(string) bool, yield func(IDField) bool) bool {
	for _, isID := range ids {
		for i := range holder.Members {
			if name := holder.Members[i].Name; isID(name) && !yield(IDField{object, name}) {
				return false
			}
		}
	}
	return true
}

func wrapsRows(row *Node) bool {
	for i := range row.Members {
		if member := &row.Members[i]; member.Kind == List && member.HoldsRows() {
			return true
		}
	}
	return false
}

// isWord is false for numbers and times, which are more often readings than names.
func isWord(n *Node) bool {
	text := strings.TrimLeft(n.Text, `"-`)
	return n.Kind == Scalar && text != "" && (text[0] < '0' || text[0] > '9')
}

// NameOfValue returns the name that a row gets from its id.
func NameOfValue(text string) string {
	if text[0] == '"' {
		return text // whatever needs quotes as a value needs them as a name
	}
	return Name(text)
}

// ValueOfName returns the id that a row got its name from, as a value.
func ValueOfName(name string) string { return String(Unquote(name)) }
