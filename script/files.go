package script

import (
	"io/fs"
	"path"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/script/internal/source"
)

// parse returns a script that belongs to no runner yet.
func parse(file string, text []byte) (*Script, error) {
	if err := engine.CheckName("the script's file name", file, 4096); err != nil {
		return nil, err
	}
	s := &Script{file: file}
	var fault *source.Error
	if s.text, fault = source.Read(text); fault == nil {
		s.header, fault = s.text.Header()
	}
	if fault != nil {
		return nil, engine.Invalidf("%s:%w", file, fault)
	}
	if s.text.IsLibrary() {
		return nil, engine.Invalidf("%s:1: this is a Functions library and not a script; install it with FUNCTION LOAD", file)
	}
	return s, nil
}

// parseAll reads the .lua files in all the folders of files.
func parseAll(files fs.FS) (scripts []*Script, err error) {
	err = fs.WalkDir(files, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return engine.Invalidf("reading scripts: %w", err)
		case file != "." && strings.HasPrefix(entry.Name(), "."):
			// Editors and Kubernetes volumes keep copies under such names.
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir() || !strings.EqualFold(path.Ext(file), ".lua"):
			return nil
		}
		text, err := fs.ReadFile(files, file)
		if err != nil {
			return engine.Invalidf("reading scripts: %w", err)
		}
		s, err := parse(file, text)
		scripts = append(scripts, s)
		return err
	})
	if err == nil && len(scripts) == 0 {
		err = engine.Invalidf("Files holds no .lua file")
	}
	return scripts, err
}
