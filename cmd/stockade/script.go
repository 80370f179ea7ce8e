package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/engine"
)

type scriptCmd struct {
	Run   scriptRunCmd   `cmd:"" help:"Run a script once, and roll it back if it fails."`
	Check scriptCheckCmd `cmd:"" help:"Find mistakes in scripts, without a server."`
	Load  scriptLoadCmd  `cmd:"" help:"Put scripts in the cache of every primary."`
	List  scriptListCmd  `cmd:"" help:"Show the script cache of every primary."`
	Flush scriptFlushCmd `cmd:"" help:"Empty the script cache of every primary."`
	Kill  scriptKillCmd  `cmd:"" help:"Stop a script that is keeping a primary busy."`
}

// luaFile is a script as it was read.
type luaFile struct {
	name string
	text []byte
}

// maxLuaBytes is past the limit of a script, so that a larger file is refused and not cut.
const maxLuaBytes = 2 << 20

// readLuaFile reads standard input for "-".
func readLuaFile(path string) (luaFile, error) {
	name, file := "stdin", os.Stdin
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return luaFile{}, engine.Invalidf("%w", err)
		}
		defer opened.Close()
		name, file = terminalText(filepath.ToSlash(filepath.Clean(path))), opened
	}
	text, err := io.ReadAll(io.LimitReader(file, maxLuaBytes))
	if err != nil {
		return luaFile{}, engine.Invalidf("%w", err)
	}
	return luaFile{name, text}, nil
}

// readLuaFiles takes a folder to mean the .lua files under it.
func readLuaFiles(paths []string) ([]luaFile, error) {
	var files []luaFile
	seen := map[string]bool{}
	for _, path := range paths {
		found := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			if found, err = luaFilesUnder(path); err != nil {
				return nil, err
			}
		}
		for _, path := range found {
			file, err := readLuaFile(path)
			if err != nil {
				return nil, err
			}
			if !seen[file.name] {
				seen[file.name], files = true, append(files, file)
			}
		}
	}
	return files, nil
}

func luaFilesUnder(folder string) (found []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return engine.Invalidf("%s: %w", folder, err)
		}
		hidden := path != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() && strings.EqualFold(filepath.Ext(path), ".lua") {
			found = append(found, filepath.Join(folder, path))
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		err = engine.Invalidf("%s holds no .lua file", folder)
	}
	return found, err
}

// terminalText quotes text that holds control characters.
func terminalText(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}

// onPrimary is what a command found or did on one primary.
type onPrimary[T any] struct {
	address string
	result  T
	err     error
}

// visitPrimaries calls visit for every primary, even if it fails for some, and
// returns the results by address.
func visitPrimaries[T any](ctx context.Context, client *stockade.Client, visit func(context.Context, *redis.Client) (T, error)) ([]onPrimary[T], error) {
	visited, err := engine.Await(ctx, func() ([]onPrimary[T], error) {
		var mu sync.Mutex
		var visited []onPrimary[T]
		err := (*engine.Engine)(client).EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
			result, err := visit(ctx, primary)
			mu.Lock()
			defer mu.Unlock()
			visited = append(visited, onPrimary[T]{primaryAddress(primary), result, err})
			return nil
		})
		return visited, err
	})
	if err != nil {
		return nil, engine.Unavailable(err)
	}
	slices.SortFunc(visited, func(a, b onPrimary[T]) int { return cmp.Compare(a.address, b.address) })
	return visited, nil
}

func primaryAddress(primary *redis.Client) string {
	if address := primary.Options().Addr; address != "FailoverClient" {
		return address
	}
	return "primary" // under Sentinel, go-redis does not tell which server that is
}

// primaryStatus is a line of output about a primary.
type primaryStatus struct {
	Primary string `json:"primary"`
	Status  string `json:"status"`
	Detail  string `json:"detail,omitempty"`
}

// statusesOf gives a primary that failed the status "failed", and returns the first failure.
func statusesOf(visited []onPrimary[string]) (statuses []primaryStatus, failure error) {
	for _, v := range visited {
		status := primaryStatus{Primary: v.address, Status: v.result}
		if v.err != nil {
			status.Status, status.Detail = cmp.Or(v.result, "failed"), v.err.Error()
			failure = cmp.Or(failure, v.err)
		}
		statuses = append(statuses, status)
	}
	return statuses, failure
}

func printStatuses(w io.Writer, statuses []primaryStatus) {
	for _, s := range statuses {
		fmt.Fprintf(w, "%s\t%s\n", s.Primary, strings.TrimSuffix(s.Status+": "+terminalText(s.Detail), ": "))
	}
}

// exitAfter ends a command that has printed its failure, if there is one.
func exitAfter(failure error) error {
	if failure == nil {
		return nil
	}
	return exitStatus(exitCode(failure))
}
