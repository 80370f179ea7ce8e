package serverfile

import (
	"io/fs"
	"os"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/script"
	"github.com/stockade-go/stockade/script/check"
)

// scripts returns the folder, if no script in it is certain to be wrong.
func (r reader) scripts(node *yaml.Node) (folder fs.FS, count int) {
	if node == nil {
		return nil, 0
	}
	path, ok := r.Text(node, "scripts")
	if !ok {
		return nil, 0
	}
	path = r.resolve(path)
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		r.Mistake(node.Line, "scripts must be a folder, and %q is none that this user can read", path)
		return nil, 0
	}
	folder = os.DirFS(path)
	runner, err := script.New(r.client, script.Config{Files: folder})
	if !r.Check(node.Line, err) {
		return nil, 0
	}
	for _, each := range runner.Scripts() {
		for _, finding := range check.Script(each.Name()+".lua", []byte(each.Source())) {
			if finding.Severity == check.Error {
				r.Mistake(node.Line, "%s", finding)
			}
		}
		count++
	}
	return folder, count
}
