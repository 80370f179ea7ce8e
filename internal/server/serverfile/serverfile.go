// Package serverfile reads the YAML file of stockade serve, and the secrets and
// scripts that it names. It connects to nothing.
package serverfile

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/redis/go-redis/v9"
	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/server/webhook"
	"github.com/stockade-go/stockade/limit"
)

// maxEntries bounds the policies, the tokens and the webhooks, each.
const maxEntries = 1000

// File is what the server's file says.
type File struct {
	Tokens   httpapi.Tokens
	Policies map[string]limit.Config
	Webhooks []webhook.Webhook
	// Scripts is nil if the file names no folder.
	Scripts     fs.FS
	ScriptCount int
}

var sections = []yamlfile.Field[File]{
	yamlfile.Nested[File]("policies"),
	yamlfile.Nested[File]("tokens"),
	yamlfile.Nested[File]("webhooks"),
	yamlfile.Nested[File]("scripts"),
}

type reader struct {
	*yamlfile.Reader
	folder string
	client *stockade.Client // for the features' constructors, which do the checking
}

// Load returns a File that is valid. Its tokens are added to those given. Paths
// in it start from its own folder.
func Load(path string, tokens httpapi.Tokens) (File, error) {
	text, err := os.Open(path)
	if err != nil {
		return File{}, engine.Invalidf("%w", err)
	}
	defer text.Close()
	rdb := redis.NewClient(&redis.Options{Dialer: func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }})
	defer rdb.Close()
	client, err := stockade.New(rdb, stockade.Config{})
	if err != nil {
		return File{}, err
	}
	defer client.Close(context.Background())

	var file File
	err = yamlfile.Read(path, text, "it may have policies, tokens, webhooks and scripts", func(mistakes *yamlfile.Reader, root *yaml.Node) {
		r := reader{Reader: mistakes, folder: filepath.Dir(path), client: client}
		section := yamlfile.ReadMapping(mistakes, root, "the server's file", sections, &file, nil)
		file.Policies = r.policies(section["policies"])
		file.Tokens = r.tokens(section["tokens"], tokens)
		file.Webhooks = r.webhooks(section["webhooks"])
		file.Scripts, file.ScriptCount = r.scripts(section["scripts"])
	})
	if err != nil {
		return File{}, err
	}
	return file, nil
}

func (r reader) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.folder, path)
}

// namedList returns the entries of a section whose entries each have a name.
func (r reader) namedList(node *yaml.Node, section string) []*yaml.Node {
	entries := r.List(node, section, "name: ")
	if len(entries) > maxEntries {
		r.Mistake(node.Line, "there are %d %s; the most is %d", len(entries), section, maxEntries)
		return nil
	}
	return entries
}

// uniqueNames remembers the line of each name in a section.
type uniqueNames map[string]int

func (names uniqueNames) add(r reader, name string, line int) {
	if first, repeated := names[name]; repeated {
		r.Mistake(line, "the name %q already stands on line %d", name, first)
	} else if name != "" && r.Check(line, checkName(name)) {
		names[name] = line
	}
}

func checkName(name string) error { return engine.CheckName("the name", name, 200) }
