package main

import (
	"os"

	"github.com/stockade-go/stockade/internal/cli/luafile"
	"github.com/stockade-go/stockade/script"
)

type scriptExportCmd struct {
	File string `arg:"" help:"A Lua file, or - for standard input."`
}

func (c *scriptExportCmd) Run(a *app) error {
	file, err := luafile.Read(c.File)
	if err != nil {
		return err
	}
	if err := file.CheckSyntax(); err != nil {
		return err
	}
	source, sha, err := script.Export(file.Name, file.Text)
	if err != nil {
		return err
	}
	if a.JSON {
		return jsonLines(os.Stdout).Encode(map[string]string{"file": file.Name, "guarded_sha": sha, "source": source})
	}
	// Not through a.print, which would turn the script's tabs into spaces.
	_, err = os.Stdout.WriteString(source)
	return err
}
