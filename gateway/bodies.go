package gateway

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/bits"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/kernelframe/kernelframe/service"
)

// requestBody accounts for the memory of a request, until the upstream has it.
type requestBody struct {
	*service.Exchange
	held int
}

func (b *requestBody) hold(bytes int) error {
	err := b.Hold(bytes)
	if err == nil {
		b.held += bytes
	}
	return err
}

func (b *requestBody) free() { _ = b.hold(-b.held) }

// read returns the body as it came, and unpacked.
func (b *requestBody) read(r *http.Request, most int) (raw, text []byte, err error) {
	if r.ContentLength > int64(most) {
		return nil, nil, &http.MaxBytesError{}
	}
	if err = b.Receive(func() error { raw, err = b.readAll(r.Body, int(r.ContentLength), most); return err }); err != nil {
		return nil, nil, err
	}
	var unpacked io.Reader
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "gzip":
		unpacked, err = gzip.NewReader(bytes.NewReader(raw))
	case "zstd":
		const window = 8 << 20 // the most that HTTP allows
		if err := b.hold(2 * window); err != nil {
			return nil, nil, err
		}
		unpacked, err = zstd.NewReader(bytes.NewReader(raw), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	default:
		return raw, raw, nil
	}
	if err != nil {
		return nil, nil, errUnread
	}
	text, err = b.readAll(unpacked, 4*len(raw), most)
	return raw, text, err
}

var errUnread = invalid("the request's body is cut short, or is not what its Content-Encoding says")

// readAll charges for memory before it takes it.
func (b *requestBody) readAll(from io.Reader, expected, most int) (text []byte, err error) {
	for size := roundUp(min(max(expected, 4<<10), most) + 1); len(text) <= most; size = 2 * len(text) {
		if len(text) == cap(text) {
			if err := b.hold(size); err != nil {
				return nil, err
			}
			text = append(buffers.empty(size), text...)
		}
		n, err := from.Read(text[len(text):cap(text)])
		if text = text[:len(text)+n]; errors.Is(err, io.EOF) && len(text) <= most {
			return text, nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return nil, errUnread
		}
	}
	return nil, &http.MaxBytesError{}
}

// patientWriter gives a client so long to take each piece of a response, however long the whole lasts.
type patientWriter struct {
	http.ResponseWriter
	patience time.Duration
}

func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w patientWriter) Write(piece []byte) (int, error) {
	w.renew()
	return w.ResponseWriter.Write(piece)
}

func (w patientWriter) renew() {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.patience))
}

// bufferPool has a pool for each power of two. Making and collecting the buffers would cost more than all the rest.
type bufferPool [bits.UintSize]sync.Pool

var buffers = &bufferPool{}

func roundUp(size int) int { return 1 << bits.Len(uint(size-1)) }

func (p *bufferPool) empty(size int) []byte {
	if found, ok := p[bits.Len(uint(size-1))].Get().(*[]byte); ok {
		return (*found)[:0]
	}
	return make([]byte, 0, roundUp(size))
}

// Get returns a buffer for a response to pass through.
func (p *bufferPool) Get() []byte { return p.empty(32 << 10)[:32<<10] }

func (p *bufferPool) Put(buffer []byte) {
	if cap(buffer) > 0 {
		p[bits.Len(uint(cap(buffer)))-1].Put(&buffer)
	}
}
