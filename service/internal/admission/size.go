package admission

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/kernel"
)

const (
	// smallRequest is the size up to which a request is not walked, but charged for the worst case.
	smallRequest = 3 << 10
	// What Go spends on a decoded message, with its share of a map, and on any other field.
	messageBytes = 128
	fieldBytes   = 32
	// maxEntries is every list and map outside the state, filled to its limit.
	maxEntries = kernelframe.MaxSections + 4*kernelframe.MaxPatterns + kernelframe.MaxPanes + kernelframe.MaxRestates
)

// requestSize bounds what a request will turn into.
type requestSize struct {
	bytes int
	cells int
	// transcriptCells is the most nodes that reading the transcript makes.
	transcriptCells int
	decoded         int // bytes of Go values, apart from the text in them
}

// measure sizes a request before it is decoded, and refuses one that is plainly past a limit: 4 MiB
// of empty rows would decode to hundreds of megabytes before the builder saw any.
func measure(wire []byte, request proto.Message, limits kernelframe.Limits) (requestSize, error) {
	if len(wire) <= smallRequest {
		return requestSize{bytes: len(wire), cells: len(wire), decoded: len(wire) / 2 * messageBytes}, nil
	}
	return survey(wire, request, limits)
}

func decode(wire []byte, request proto.Message, limits kernelframe.Limits) error {
	if (proto.UnmarshalOptions{RecursionLimit: messageDepth(limits)}).Unmarshal(wire, request) != nil {
		_, err := survey(wire, request, limits) // protobuf's own error names no place
		return cmp.Or(err, undecodable(request.ProtoReflect().Descriptor()))
	}
	return nil
}

// messageDepth leaves the exact limit to the builder. A level of a Struct is three messages deep.
func messageDepth(l kernelframe.Limits) int { return 3 * (l.Depth + 4) }

func undecodable(message protoreflect.MessageDescriptor) error {
	return refusal(Malformed, "request: the bytes are not a valid %s", message.FullName())
}

// surveyor walks an encoded request, and allocates nothing.
type surveyor struct {
	requestSize
	limits           kernelframe.Limits
	transcript       int // bytes
	members, entries int // of lists and maps: in the typed kernel, and outside it
}

func survey(wire []byte, request proto.Message, limits kernelframe.Limits) (requestSize, error) {
	s := surveyor{requestSize: requestSize{bytes: len(wire)}, limits: limits}
	err := s.message(wire, request.ProtoReflect().Descriptor(), "", 0)
	s.cells, s.transcriptCells = min(s.cells, limits.Cells), guards.MostNodes(s.transcript, limits.Cells)
	return s.requestSize, err
}

// message walks one message, which lies in the request's field called top.
func (s *surveyor) message(wire []byte, of protoreflect.MessageDescriptor, top protoreflect.Name, depth int) error {
	if depth >= messageDepth(s.limits) {
		return &kernel.LimitError{Limit: kernel.LimitDepth, Max: s.limits.Depth, Place: string(top)}
	}
	for fields := of.Fields(); len(wire) > 0; {
		number, kind, size := protowire.ConsumeField(wire)
		if size < 0 {
			return undecodable(of)
		}
		if field := fields.ByNumber(number); field != nil && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(wire)
			value, _ := protowire.ConsumeBytes(wire[tagSize:])
			if err := s.field(value, field, cmp.Or(top, field.Name()), depth); err != nil {
				return err
			}
		}
		wire = wire[size:]
	}
	return nil
}

func (s *surveyor) field(value []byte, field protoreflect.FieldDescriptor, top protoreflect.Name, depth int) error {
	if top == "turn" { // a FrameStreamRequest inside another
		return s.message(value, field.Message(), "", depth)
	}
	if field.Cardinality() == protoreflect.Repeated && top != "transcript" && top != "messages" {
		if err := s.member(field, top); err != nil {
			return err
		}
	}
	if message := field.Message(); message != nil {
		s.decoded += messageBytes
		return s.message(value, message, top, depth+1)
	}
	s.decoded += fieldBytes
	if field.Kind() == protoreflect.StringKind && !utf8.Valid(value) {
		return refusal(Malformed, "%s: invalid UTF-8 in %s", top, field.FullName())
	}
	if top == "transcript" {
		s.transcript += len(value) + 1
		s.decoded += 2 * fieldBytes // the slice grows, and is copied
	}
	if top == "messages" || field.Name() == "request_json" || field.Name() == "response_json" {
		// Each value may be decoded and read as a message, and any text may be frames to compose.
		s.decoded += 4*messageBytes + messageBytes*(bytes.Count(value, []byte(","))+3*bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")))
		if bytes.Contains(value, []byte("KERNEL")) || bytes.Contains(value, []byte(`\u004`)) || bytes.Contains(value, []byte(`\u0052`)) {
			s.transcript += len(value)
		}
	}
	if field.Name() == "unbound" {
		s.decoded += fieldBytes * len(value) // packed, an index takes a byte
	}
	if top == "kernel" {
		s.cells += 2 * bytes.Count(value, []byte("\n")) // each line of a string is a cell
	}
	if top == "state_json" {
		s.cells += 2 * (bytes.Count(value, []byte(`\n`)) + bytes.Count(value, []byte(`\u000`)))
		// Every value but the first of its container follows a comma.
		s.cells += bytes.Count(value, []byte(",")) + bytes.Count(value, []byte("[")) + bytes.Count(value, []byte("{"))
	}
	return nil
}

func (s *surveyor) member(field protoreflect.FieldDescriptor, top protoreflect.Name) error {
	if top != "kernel" {
		if s.entries++; s.entries > maxEntries {
			return &kernel.LimitError{Limit: kernel.LimitEntries, Max: maxEntries, Place: string(top)}
		}
		return nil
	}
	if s.cells++; field.Name() == "rows" {
		s.cells += field.Message().Fields().Len() // each is a cell, set or not
	}
	if s.members++; s.members > s.limits.Cells {
		return &kernel.LimitError{Limit: kernel.LimitCells, Max: s.limits.Cells, Place: string(top)}
	}
	return nil
}
