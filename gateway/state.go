package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/prompt"
)

// given is what a caller says of its turn. All but the state are as in the gRPC API.
type given struct {
	State   jsontext.Value   `json:"state"`
	Options jsontext.Value   `json:"options"`
	Panes   []jsontext.Value `json:"panes"`
	Placing jsontext.Value   `json:"placing"`
}

// carried is a state that came in a provider's request.
type carried struct {
	Thread string `json:"thread"`
	given
	around uint64 // the hash of the text that the tag stood in
}

// decode refuses a field that it does not know, since a misspelt redact would hide nothing.
func decode(place string, text []byte, into any) error {
	err := json.Unmarshal(text, into, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return invalid("%s: %v", place, err)
	}
	return nil
}

func (g *given) request(provider prompt.Provider) (_ *pb.PromptStreamRequest, err error) {
	turn := &pb.FrameStreamRequest{State: &pb.FrameStreamRequest_StateJson{StateJson: string(g.State)}, Options: &pb.Options{}}
	request := &pb.PromptStreamRequest{Provider: string(provider), Turn: turn, Placing: &pb.Placing{}}
	read := func(place string, text []byte, into proto.Message) {
		if len(text) > 0 && string(text) != "null" && err == nil {
			if err = protojson.Unmarshal(text, into); err != nil {
				err = invalid("%s: %v", place, err)
			}
		}
	}
	if len(g.State) == 0 {
		return nil, invalid("state: there is none")
	}
	read("options", g.Options, turn.Options)
	read("placing", g.Placing, request.Placing)
	for i, pane := range g.Panes {
		turn.Panes = append(turn.Panes, &pb.Pane{})
		read("panes", pane, turn.Panes[i])
	}
	return request, err
}

const tagName, fieldName = "kernel_state", "kernelframe"

// takeState takes any tag out of a request, whose field had these values. It returns nil if there is no state.
func takeState(body *prompt.Body, fields [][]byte) (_ *carried, err error) {
	var found []*carried
	for _, field := range fields {
		found = append(found, &carried{})
		err = cmp.Or(err, decode("the field "+fieldName, field, found[len(found)-1]))
	}
	around := body.EditSystem(tagName, func(text string) string {
		for from := 0; err == nil && len(found) < 2; {
			at := strings.Index(text[from:], "<"+tagName)
			if at < 0 {
				break
			}
			var tag *carried
			var rest string
			if tag, rest, err = readTag(text[from+at+1+len(tagName):]); tag != nil {
				found, text, from = append(found, tag), text[:from+at]+rest, from+at
			} else {
				from += at + 1
			}
		}
		return text
	})
	switch {
	case err != nil || len(found) == 0:
		return nil, err
	case len(found) > 1:
		return nil, invalid("the request has two states: give one <%s> tag, or else the field %s", tagName, fieldName)
	case found[0].Thread == "":
		return nil, invalid(`the state has no thread: name its conversation, as in <%s thread="user-7">`, tagName)
	}
	found[0].around = around
	return found[0], nil
}

var hidingTag = regexp.MustCompile(tagName + `[^>]*options\s*=[^>]*(?:redact|omit)`)

// refuseIfHidden guards a request that cannot take frames, such as a batch. A plain tag may go as it is.
func refuseIfHidden(text []byte) error {
	if prompt.Holds(text, fieldName, hidingTag) {
		return invalid("this path takes no frames, so the state would go as it is: leave out the field %s, and any tag with redact or omit", fieldName)
	}
	return nil
}

var attribute = regexp.MustCompile(`^\s+(thread|options|placing)\s*=\s*(?:"([^"]*)"|'([^']*)')`)

// readTag takes the text after a tag's name, and returns what follows its end. Prose that only names the tag gives none.
func readTag(text string) (tag *carried, rest string, err error) {
	const space = " \t\r\n"
	after, isBare := strings.CutPrefix(text, ">")
	if after = strings.TrimLeft(after, space); after == text || isBare && !strings.HasPrefix(after, "{") && !strings.HasPrefix(after, "[") {
		return nil, "", nil
	}
	values := map[string]string{}
	for !strings.HasPrefix(strings.TrimLeft(text, space), ">") {
		match := attribute.FindStringSubmatch(text)
		if match == nil || values[match[1]] != "" {
			return nil, "", invalid("the <%s> tag takes thread, options and placing, each once and in quotes", tagName)
		}
		values[match[1]], text = match[2]+match[3], text[len(match[0]):]
	}
	tag = &carried{Thread: values["thread"], given: given{Options: []byte(values["options"]), Placing: []byte(values["placing"])}}
	// The JSON says where it ends, so a string in the state cannot close the tag.
	_, text, _ = strings.Cut(text, ">")
	decoder := jsontext.NewDecoder(bytes.NewBufferString(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	tag.State, err = decoder.ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, "", invalid("the <%s> tag does not hold valid JSON: see its byte %d", tagName, syntax.ByteOffset)
	}
	rest, isClosed := strings.CutPrefix(strings.TrimLeft(text[decoder.InputOffset():], space), "</"+tagName+">")
	if err != nil || !isClosed {
		return nil, "", invalid("the <%s> tag must hold exactly one JSON value, and then end in </%[1]s>", tagName)
	}
	return tag, rest, nil
}
