// Package salefile reads and writes a sale's YAML file.
package salefile

import (
	"io"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/sale"
)

// Read returns a Spec that is valid. The name is the file's, for messages.
func Read(name string, file io.Reader) (sale.Spec, error) {
	var spec sale.Spec
	err := yamlfile.Read(name, file, "a sale needs a name", func(r *yamlfile.Reader, root *yaml.Node) { spec = readSale(r, root) })
	if err != nil {
		return sale.Spec{}, err
	}
	return spec, nil
}
