package main

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/script/check"
)

// The peers' scripts have years of production behind them, so an error is a false alarm. Advice is not:
// it includes what our runner might refuse.
func TestTheCheckerIsCleanOnThePeersScripts(t *testing.T) {
	for _, module := range []string{
		"github.com/go-redsync/redsync/v4", "github.com/bsm/redislock", "github.com/redis/rueidis",
		"github.com/go-redis/redis_rate/v10", "github.com/ulule/limiter/v3",
	} {
		folder, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
		if err != nil {
			t.Fatalf("finding %s: %v", module, err)
		}
		files, count := os.DirFS(strings.TrimSpace(string(folder))), 0
		err = fs.WalkDir(files, ".", func(file string, _ fs.DirEntry, err error) error {
			if extension := path.Ext(file); err != nil || extension != ".lua" && extension != ".go" || strings.HasSuffix(file, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(files, file)
			for _, lua := range luaIn(file, text) {
				count++
				for _, finding := range check.Script(path.Join(module, file), []byte(lua)) {
					if finding.Severity == check.Error {
						t.Error(finding)
					}
				}
			}
			return err
		})
		if err != nil || count == 0 {
			t.Fatalf("%s: found %d scripts; %v", module, count, err)
		}
		t.Logf("%s: %d scripts", module, count)
	}
}

// luaIn returns a .lua file, or the string literals of a Go file that call Redis.
func luaIn(file string, text []byte) (scripts []string) {
	if path.Ext(file) == ".lua" {
		return []string{string(text)}
	}
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile(file, -1, len(text)), text, nil, 0)
	for _, kind, literal := tokens.Scan(); kind != token.EOF; _, kind, literal = tokens.Scan() {
		if lua, _ := strconv.Unquote(literal); kind == token.STRING && (strings.Contains(lua, "redis.call") || strings.Contains(lua, "redis.pcall")) {
			scripts = append(scripts, lua)
		}
	}
	return scripts
}
