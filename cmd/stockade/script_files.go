package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// luaFile is a script as it was read.
type luaFile struct {
	name string
	path string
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
	return luaFile{name, path, text}, nil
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

// save replaces the file in one step, so that a full disk cannot leave half of it.
func (f luaFile) save() error {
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
	_, err = draft.Write(f.text)
	if err := errors.Join(err, draft.Chmod(info.Mode()), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
