package serverfile

import (
	"errors"
	"io"
	"os"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/internal/server/httpapi"
)

const maxSecretBytes = 4096

type token struct{ name, scope, file, fromEnv string }

var tokenFields = []yamlfile.Field[token]{
	yamlfile.Value("name", yamlfile.AsTyped[string], func(t *token) *string { return &t.name }).Required(),
	yamlfile.Value("scope", yamlfile.AsTyped[string], func(t *token) *string { return &t.scope }).Required(),
	yamlfile.Value("secret_file", yamlfile.AsTyped[string], func(t *token) *string { return &t.file }),
	yamlfile.Value("secret_env", variable, func(t *token) *string { return &t.fromEnv }).Secret(),
}

// variable returns the value of an environment variable. Its fields are Secret, as
// people put the value where the name belongs.
func variable(name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	return "", errors.New("must be the name of an environment variable that is set, with no $")
}

// ReadSecret returns the text of a file that holds one secret. Its errors leave out
// the path, in whose place someone may have put the secret itself.
func ReadSecret(path string) (string, error) {
	var text []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, maxSecretBytes+1))
	}
	if err != nil {
		return "", engine.Invalidf("the secret's file cannot be read: %w", errors.Unwrap(err))
	}
	if len(text) == 0 || len(text) > maxSecretBytes {
		return "", engine.Invalidf("the secret's file must hold 1 to %d bytes", maxSecretBytes)
	}
	return string(text), nil
}

func (r reader) tokens(node *yaml.Node, tokens httpapi.Tokens) httpapi.Tokens {
	names := uniqueNames{}
	for _, entry := range r.namedList(node, "tokens") {
		var t token
		before := r.Count()
		yamlfile.ReadMapping(r.Reader, entry, "a token", tokenFields, &t, nil)
		if names.add(r, t.name, entry.Line); r.Count() > before {
			continue
		}
		secret, err := r.secretOf(t)
		if err == nil {
			tokens, err = tokens.With(t.name, t.scope, secret)
		}
		r.Check(entry.Line, err)
	}
	return tokens
}

func (r reader) secretOf(t token) (string, error) {
	switch {
	case (t.file == "") == (t.fromEnv == ""):
		return "", errors.New("a token needs either secret_file or secret_env")
	case t.file != "":
		return ReadSecret(r.resolve(t.file))
	}
	return t.fromEnv, nil
}
