package httpapi

import (
	"cmp"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/stockade-go/stockade/sale"
)

// An empty list is always written [], so generated clients need not expect null.
func init() { huma.DefaultArrayNullable = false }

func schemaName(t reflect.Type, hint string) string {
	if t == reflect.TypeFor[sale.Count]() || t == reflect.TypeFor[*sale.Count]() {
		return "StockCount" // Count is a counter's.
	}
	return huma.DefaultSchemaNamer(t, hint)
}

// openAPI describes the JSON routes, from the types that they decode and encode.
func (s *Server) openAPI() *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	registerEnums(schemas)
	schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[any]())
	bearer := func(description string) *huma.SecurityScheme {
		return &huma.SecurityScheme{Type: "http", Scheme: "bearer", Description: description}
	}
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title: "Stockade", Version: cmp.Or(s.config.Version, "dev"),
			Description: "Sales, locks, rate limits, counters and scripts that are atomic on Redis or Valkey.",
		},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
			"token":      bearer("STOCKADE_TOKEN, or a token of the server's file with the scope that the route lists or a wider one. A server with no tokens asks for none."),
			"adminToken": bearer("STOCKADE_ADMIN_TOKEN, or a token with the scope admin. It opens every route."),
		}},
	}
	for _, rt := range s.router.routes {
		if rt.in != nil {
			document.AddOperation(rt.operation(schemas))
		}
	}
	return document
}

func (rt *route) operation(schemas huma.Registry) *huma.Operation {
	content := func(mediaType []string, t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{mediaType[0]: {Schema: schemas.Schema(t, true, "")}}
	}
	method, path, _ := strings.Cut(rt.pattern, " ")
	op := &huma.Operation{
		Method: method, Path: path, OperationID: rt.name, Summary: rt.summary, Tags: []string{"operations"},
		Responses: map[string]*huma.Response{
			"default": {
				Description: "409 is a refusal, 404 is unknown, and 400, 413 and 422 are bad input. " +
					"After 503 repeat the request with the same ids: with the code outcome_unknown it may have taken effect.",
				Content: content(problemType, reflect.TypeFor[problem]()),
			},
		},
	}
	if rt.out != nil {
		op.Responses["200"] = &huma.Response{Description: "Done", Content: content(jsonType, rt.out)}
	} else {
		op.Responses["204"] = &huma.Response{Description: "Done"}
	}
	for _, feature := range []string{"sales", "events", "hooks", "locks", "limits", "counters", "scripts"} {
		if strings.HasPrefix(path, "/v1/"+feature) {
			op.Tags = []string{feature}
		}
	}
	switch rt.role {
	case application, reader:
		op.Security = []map[string][]string{{"token": {Scopes[rt.role]}}, {"adminToken": {}}}
	case admin:
		op.Security = []map[string][]string{{"adminToken": {}}}
	}
	if _, placeholder, _ := rt.splitPath(); placeholder != "" {
		op.Parameters = []*huma.Param{{Name: placeholder, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}}
	}
	if rt.hasBody() && rt.in.NumField() > 0 {
		op.RequestBody = &huma.RequestBody{Required: true, Content: content(jsonType, rt.in)}
		return op
	}
	for f := range rt.in.Fields() {
		op.Parameters = append(op.Parameters, &huma.Param{
			Name: jsonName(f), In: "query", Required: !strings.HasSuffix(f.Tag.Get("json"), ",omitempty"),
			Description: f.Tag.Get("doc"), Schema: schemas.Schema(f.Type, false, ""),
		})
	}
	return op
}

func (s *Server) openAPIHandler() http.Handler {
	document := sync.OnceValues(func() ([]byte, error) { return s.openAPI().MarshalJSON() })
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		text, err := document()
		if err != nil {
			s.writeProblem(w, unavailable("", err.Error()))
			return
		}
		w.Header()["Content-Type"] = jsonType
		_, _ = w.Write(text)
	})
}
