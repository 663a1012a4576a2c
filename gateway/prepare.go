package gateway

import (
	"bytes"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/service"
)

// prepare answers /v1/prepare, which is PromptStream's call with JSON in place of strings that hold JSON.
func (g *Gateway) prepare(e *service.Exchange, w http.ResponseWriter, r *http.Request) error {
	var in struct {
		given
		Provider prompt.Provider `json:"provider"`
		Request  jsontext.Value  `json:"request"`
		Memory   []byte          `json:"memory"`
		Response jsontext.Value  `json:"response"`
	}
	body := &requestBody{Exchange: e}
	defer body.free()
	_, text, err := body.read(r, g.bodyLimit())
	if err != nil {
		return err
	} else if err := body.hold(7 * len(text)); err != nil { // the answer has the messages twice, in three forms
		return err
	} else if err := decode("the body", bytes.TrimPrefix(text, []byte("\ufeff")), &in); err != nil {
		return err
	}
	request, err := in.request(in.Provider)
	if err != nil {
		return err
	}
	request.Apply, request.RequestJson, request.Memory, request.ResponseJson = true, string(in.Request), in.Memory, string(in.Response)
	request.Observations = []*pb.Observation{{Memory: in.Memory, ResponseJson: request.ResponseJson}}
	response, err := e.Answer(r.Context(), request)
	if err != nil {
		return err
	}
	out := struct {
		Request  jsontext.Value `json:"request"`
		Messages jsontext.Value `json:"messages"`
		Rest     jsontext.Value `json:",embed"`
	}{Request: jsontext.Value(response.SendJson), Messages: jsontext.Value(response.KeepJson)}
	response.SendJson, response.KeepJson, response.Legend = "", "", ""
	if out.Rest, err = (protojson.MarshalOptions{UseProtoNames: true}).Marshal(response); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(patientWriter{w, g.limits.Timeouts.Send}, out, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))
	return nil // only the connection can have failed
}
