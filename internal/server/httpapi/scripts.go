package httpapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/script"
)

type namedScript struct {
	Name string `json:"name" doc:"The file's path in the folder, without .lua."`
	script.Signature
}

type scriptList struct {
	Scripts []namedScript `json:"scripts"`
}

type runRequest struct {
	Name string         `json:"name"`
	Keys jsontext.Value `json:"keys,omitempty" doc:"An array in order, or an object by the names in the script's header."`
	Args jsontext.Value `json:"args,omitempty" doc:"The same. Each must have the type that the header declares."`
}

type scriptReply struct {
	Reply jsontext.Value `json:"reply"`
	Code  string         `json:"code,omitempty" doc:"The name that the script's header gives to the reply."`
}

func (s *Server) addScriptRoutes() {
	handle(s, route{
		pattern: "GET /v1/scripts", name: "list_scripts", role: application,
		summary: "List the scripts of the server's folder, with what their headers declare",
	}, func(context.Context, string, *nothing) (list scriptList, _ error) {
		for _, each := range s.settings.Load().scripts.Scripts() {
			list.Scripts = append(list.Scripts, namedScript{Name: each.Name(), Signature: each.Signature()})
		}
		return list, nil
	})
	handle(s, route{
		pattern: "POST /v1/scripts/run", name: "run_script", role: application,
		summary: "Run a script by name, with rollback. After outcome_unknown, repeat it only if it is repeatable",
	}, s.runScript)
}

func (s *Server) runScript(ctx context.Context, _ string, in *runRequest) (scriptReply, error) {
	named, err := s.settings.Load().scripts.Script(in.Name)
	if err != nil {
		return scriptReply{}, newProblem(http.StatusNotFound, "unknown_script", fmt.Sprintf("there is no script %.200q; GET /v1/scripts lists them", in.Name))
	}
	if prefix := (*engine.Engine)(s.client).Config().Prefix; hasValueStartingWith(in.Keys, prefix) {
		return scriptReply{}, badField("keys", "may not start with %q, where Stockade keeps its own data", prefix)
	}
	reply, err := named.RunJSON(ctx, []byte(in.Keys), []byte(in.Args))
	if failure, failed := errors.AsType[*script.Error](err); failed {
		p := problemOf(err)
		p.RolledBack = &failure.RolledBack
		return scriptReply{}, p
	}
	if err != nil && !errors.Is(err, stockade.ErrRefused) {
		return scriptReply{}, err
	}
	encoded, encodingErr := reply.MarshalJSON()
	if encodingErr != nil || err == nil {
		return scriptReply{Reply: encoded, Code: reply.Code()}, encodingErr
	}
	// The refusal's name is not the code, as an author may have chosen one such as "unavailable".
	refusal := newProblem(http.StatusConflict, "script_refused", err.Error())
	refusal.Name, refusal.Reply = reply.Code(), encoded
	return scriptReply{}, refusal
}

// hasValueStartingWith searches JSON at any depth, and passes over the names of objects' fields.
func hasValueStartingWith(value jsontext.Value, prefix string) bool {
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(value)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		}
		container, position := decoder.StackIndex(decoder.StackDepth())
		if isName := container == '{' && position%2 == 1; !isName && strings.HasPrefix(token.String(), prefix) {
			return true
		}
	}
}
