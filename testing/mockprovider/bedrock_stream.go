package mockprovider

import (
	"encoding/binary"
	"hash/crc32"
	"net/http"
)

// streamBedrock writes an answer as the events of ConverseStream.
func streamBedrock(w http.ResponseWriter, a answer, stop string, usage object) {
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	send := func(name string, data object) { _, _ = w.Write(awsEvent(name, toJSON(data))) }
	send("messageStart", object{"role": assistant})
	for i, b := range a.blocks {
		add := func(delta object) { send("contentBlockDelta", object{"contentBlockIndex": i, "delta": delta}) }
		switch b.kind {
		case reasoning:
			add(object{"reasoningContent": object{"text": b.text}})
			add(object{"reasoningContent": object{"signature": b.signature}})
		case toolCall:
			send("contentBlockStart", object{"contentBlockIndex": i, "start": object{"toolUse": object{"toolUseId": b.id, "name": b.name}}})
			add(object{"toolUse": object{"input": b.text}})
		default:
			add(object{"text": b.text})
		}
		send("contentBlockStop", object{"contentBlockIndex": i})
	}
	send("messageStop", object{"stopReason": stop})
	send("metadata", object{"usage": usage, "metrics": object{"latencyMs": 1}})
}

// awsEvent encodes one event: two lengths and their checksum, the headers, the payload, and a checksum of it all.
func awsEvent(name, payload string) []byte {
	const stringType, framingBytes = 7, 16
	var headers []byte
	for _, h := range [][2]string{{":message-type", "event"}, {":event-type", name}, {":content-type", "application/json"}} {
		headers = append(append(headers, byte(len(h[0]))), h[0]...)
		headers = append(binary.BigEndian.AppendUint16(append(headers, stringType), uint16(len(h[1]))), h[1]...)
	}
	withChecksum := func(b []byte) []byte { return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)) }
	lengths := binary.BigEndian.AppendUint32(nil, uint32(framingBytes+len(headers)+len(payload)))
	lengths = binary.BigEndian.AppendUint32(lengths, uint32(len(headers)))
	return withChecksum(append(append(withChecksum(lengths), headers...), payload...))
}
