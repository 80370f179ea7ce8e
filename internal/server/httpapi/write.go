package httpapi

import (
	"bytes"
	"net/http"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

var (
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
	noStore     = []string{"no-store"}

	// The features' omitempty tags are written for encoding/json, which the CLI uses.
	// An order's meta is written as it was stored, whatever it holds.
	encoding = json.JoinOptions(
		jsonv1.OmitEmptyWithLegacySemantics(true), json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// maxPooledBuffer holds a batch of some hundred calls.
const maxPooledBuffer = 256 << 10

func newBuffer() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

func recycle(buffer *bytes.Buffer) {
	if buffer.Cap() <= maxPooledBuffer {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// write fails only before it has written anything.
func (s *Server) write(w http.ResponseWriter, status int, contentType []string, value any) error {
	buffer := newBuffer()
	defer recycle(buffer)
	if err := json.MarshalWrite(buffer, value, encoding); err != nil {
		return err
	}
	buffer.WriteByte('\n')
	headers := w.Header()
	headers["Content-Type"] = contentType
	if buffer.Len() > 1024 { // net/http adds it to short answers.
		headers.Set("Content-Length", strconv.Itoa(buffer.Len()))
	}
	s.writeHeader(w, status)
	_, _ = w.Write(buffer.Bytes())
	return nil
}

func (s *Server) writeHeader(w http.ResponseWriter, status int) {
	if s.stopping.Err() != nil {
		w.Header().Set("Connection", "close")
	}
	w.WriteHeader(status)
}

func (s *Server) writeProblem(w http.ResponseWriter, p *problem) {
	switch p.Status {
	case http.StatusNotFound: // which a cache may keep, unless told
		w.Header()["Cache-Control"] = noStore
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", strconv.Itoa(retryAfterSeconds))
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="stockade"`)
	}
	_ = s.write(w, p.Status, problemType, p) // A problem always encodes.
}
