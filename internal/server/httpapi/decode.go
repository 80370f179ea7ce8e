package httpapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	defaultMaxBody = 256 << 10
	maxSaleBody    = 16 << 20

	// Bodies past smallBody share largeBodyBudget while they are read.
	smallBody       = 8 << 10
	largeBodyBudget = 256 << 20
)

var (
	// Unlike encoding/json, this also refuses repeated fields, and bad UTF-8 that
	// would turn two buyers' names into one.
	decoding = json.RejectUnknownMembers(true)

	byteOrderMark = []byte("\uFEFF")
)

var (
	errFieldsInQuery = malformed("this route takes its fields in a JSON body, not in the query")
	errFieldsInBody  = malformed("this route takes its fields in the query, not in a body")
)

// readBody passes the body to decode, which may not keep it. The content type is
// ignored, as curl -d calls JSON a form.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request, most int64, decode func(body []byte) error) error {
	if r.URL.RawQuery != "" {
		return errFieldsInQuery
	}
	if r.ContentLength > most {
		return tooLarge(most)
	}
	buffer := newBuffer()
	defer recycle(buffer)
	size, err := buffer.ReadFrom(io.LimitReader(r.Body, smallBody+1))
	if err == nil && size > smallBody {
		reserved := most
		if r.ContentLength > 0 {
			reserved = r.ContentLength
		}
		if !s.bodyBytes.take(reserved) {
			return overloaded("too many large bodies are being read")
		}
		defer s.bodyBytes.give(reserved)
		if size != r.ContentLength {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(largeReadTimeout))
		}
		buffer.Grow(int(max(r.ContentLength-size, 0)) + bytes.MinRead) // doubling would take four times the body
		_, err = buffer.ReadFrom(io.LimitReader(r.Body, most+1-size))
	}
	if err != nil {
		return malformed("the body did not arrive whole")
	}
	if int64(buffer.Len()) > most {
		return tooLarge(most)
	}
	return decode(bytes.TrimSpace(bytes.TrimPrefix(buffer.Bytes(), byteOrderMark)))
}

func decodeJSON(body []byte, into any) error {
	if len(body) == 0 {
		if reflect.TypeOf(into).Elem().NumField() > 0 {
			return malformed("the body is empty; send a JSON object, which may be {}")
		}
		return nil
	}
	if body[0] != '{' && utf8.Valid(body) {
		return malformed("the body must be a JSON object")
	}
	if len(body) > smallBody { // a small one is cheap to decode, and the features check it
		if err := checkLengths(body, reflect.TypeOf(into).Elem()); err != nil {
			return err
		}
	}
	if err := json.Unmarshal(body, into, decoding); err != nil {
		return explain(err, body)
	}
	return nil
}

func tooLarge(most int64) *problem {
	return newProblem(http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("the body is too large; the limit is %d bytes", most))
}

// explain puts a decoder's error in the caller's terms, without Go's types.
func explain(err error, body []byte) *problem {
	if p, ok := errors.AsType[*problem](err); ok { // from a type that decodes itself
		return p
	}
	if !utf8.Valid(body) {
		return malformed("the body is not UTF-8")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return badField(fieldName(syntax.JSONPointer), "stands twice")
		}
		return malformed(fmt.Sprintf("the body is not valid JSON: %v, at byte %d", syntax.Err, syntax.ByteOffset))
	}
	meaning, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return malformed("the body is not valid JSON")
	}
	field := fieldName(meaning.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName) && isCountInSpec(meaning.GoType, meaning.JSONPointer.LastToken()):
		return badField(field, "is an unknown field; "+countsAreNoSpec)
	case errors.Is(err, json.ErrUnknownName):
		return unknownField(field, meaning.GoType)
	case errors.Is(err, strconv.ErrRange):
		return badField(field, "is out of range")
	}
	return badField(field, "must be %s", expected(meaning.GoType))
}

// fieldName turns /lines/0/sku into lines[0].sku.
func fieldName(pointer jsontext.Pointer) string {
	var name strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.ParseUint(token, 10, 32); err == nil {
			name.WriteString("[" + token + "]")
		} else {
			fmt.Fprintf(&name, ".%.80s", token)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

func unknownField(field string, in reflect.Type) *problem {
	var known []string
	for _, f := range reflect.VisibleFields(in) {
		if !f.Anonymous {
			known = append(known, jsonName(f))
		}
	}
	if len(known) == 0 {
		return badField(field, "is an unknown field; this route takes none")
	}
	return badField(field, "is an unknown field; the fields are %s", strings.Join(known, ", "))
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

func expected(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[duration]():
		return `a duration that is not negative, such as "1500ms", "30s", "15m" or "24h"`
	case reflect.TypeFor[time.Time]():
		return `a time with its zone, such as "2027-06-18T20:00:00+08:00"`
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number, with no quotes, point or exponent"
	case reflect.Slice:
		return "an array"
	}
	return "an object"
}

// decodeQuery fills a struct by its fields' JSON names. Only the name of a list of strings may be repeated.
func decodeQuery(rawQuery string, into any) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return malformed("the query is malformed: " + err.Error())
	}
	target := reflect.ValueOf(into).Elem()
	for f, value := range target.Fields() {
		name := jsonName(f)
		given := query[name]
		delete(query, name)
		switch {
		case len(given) == 0:
		case value.Kind() == reflect.Slice:
			for _, text := range given {
				value.Set(reflect.Append(value, reflect.ValueOf(text).Convert(f.Type.Elem())))
			}
		case len(given) > 1:
			return badField(name, "stands twice")
		case setFromText(value, given[0]) != nil:
			return badField(name, "must be %s", expected(f.Type))
		}
	}
	for name := range query {
		return unknownField(fmt.Sprintf("%.80s", name), target.Type())
	}
	return nil
}

func setFromText(value reflect.Value, text string) error {
	if value.Kind() == reflect.String {
		value.SetString(text)
		return nil
	}
	if d, ok := value.Addr().Interface().(*duration); ok {
		return d.UnmarshalText([]byte(text))
	}
	return json.Unmarshal([]byte(text), value.Addr().Interface())
}

// duration is a string such as "1500ms".
type duration time.Duration

func (d duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if parsed < 0 {
		return errors.New("negative")
	}
	*d = duration(parsed)
	return err
}
