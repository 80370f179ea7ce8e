// Package luafile reads and rewrites the scripts that a command names.
package luafile

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stockade-go/stockade/internal/cli/termtext"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/script/check"
)

// File is a script as it was read.
type File struct {
	// Name is for messages.
	Name string
	path string
	Text []byte
}

// maxBytes is past the limit of a script, so that a larger file is refused and not cut.
const maxBytes = 2 << 20

// Read reads standard input for "-".
func Read(path string) (File, error) {
	name, file := "stdin", os.Stdin
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return File{}, engine.Invalidf("%w", err)
		}
		defer opened.Close()
		name, file = termtext.Safe(filepath.ToSlash(filepath.Clean(path))), opened
	}
	text, err := io.ReadAll(io.LimitReader(file, maxBytes))
	if err != nil {
		return File{}, engine.Invalidf("%w", err)
	}
	return File{Name: name, path: path, Text: text}, nil
}

// ReadAll takes a folder to mean the .lua files under it.
func ReadAll(paths []string) ([]File, error) {
	var files []File
	seen := map[string]bool{}
	for _, path := range paths {
		found := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			if found, err = filesUnder(path); err != nil {
				return nil, err
			}
		}
		for _, path := range found {
			file, err := Read(path)
			if err != nil {
				return nil, err
			}
			if !seen[file.Name] {
				seen[file.Name], files = true, append(files, file)
			}
		}
	}
	return files, nil
}

func filesUnder(folder string) (found []string, err error) {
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

// Save replaces the file in one step, so that a full disk cannot leave half of it.
func (f File) Save() error {
	path, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".stockade-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(f.Text)
	if err := errors.Join(err, draft.Chmod(info.Mode()), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// ExplainSyntax prefers the checker's account of a syntax error, which has a fix.
func (f File) ExplainSyntax(fromRedis error) error {
	return cmp.Or(f.CheckSyntax(), engine.Invalidf("%s", termtext.Safe(fromRedis.Error())))
}

// CheckSyntax returns the first syntax error, with its fix.
func (f File) CheckSyntax() error {
	for _, finding := range check.Script(f.Name, f.Text) {
		if finding.Rule == check.Syntax {
			return engine.Invalidf("%s:%d: %s; %s", finding.File, finding.Line, finding.Reason, finding.Fix)
		}
	}
	return nil
}
