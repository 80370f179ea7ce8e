package salefile

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/sale"
)

// File is a spec as a sale's file has it. Read takes it back as YAML or as JSON.
type File struct {
	Name       string          `json:"name"                  yaml:"name"`
	PerBuyer   int64           `json:"per_buyer,omitempty"   yaml:"per_buyer,omitempty"`
	Hold       string          `json:"hold,omitempty"        yaml:"hold,omitempty"`
	MaxHold    string          `json:"max_hold,omitempty"    yaml:"max_hold,omitempty"`
	StartsAt   string          `json:"starts_at,omitempty"   yaml:"starts_at,omitempty"`
	EndsAt     string          `json:"ends_at,omitempty"     yaml:"ends_at,omitempty"`
	Durability sale.Durability `json:"durability,omitempty"  yaml:"durability,omitempty"`
	Shards     int             `json:"shards,omitempty"      yaml:"shards,omitempty"`
	MaxBacklog int64           `json:"max_backlog,omitempty" yaml:"max_backlog,omitempty"`
	Retain     string          `json:"retain,omitempty"      yaml:"retain,omitempty"`
	Limits     []fileLimit     `json:"limits,omitempty"      yaml:"limits,omitempty"`
	Items      []fileItem      `json:"items,omitempty"       yaml:"items,omitempty"`
}

type fileLimit struct {
	Name     string        `json:"name"               yaml:"name"`
	Max      int64         `json:"max"                yaml:"max"`
	By       string        `json:"by,omitempty"       yaml:"by,omitempty"`
	SKUs     []string      `json:"skus,omitempty"     yaml:"skus,omitempty"`
	Calendar sale.Calendar `json:"calendar,omitempty" yaml:"calendar,omitempty"`
	Zone     string        `json:"zone,omitempty"     yaml:"zone,omitempty"`
}

type fileItem struct {
	SKU      string      `json:"sku"                 yaml:"sku"`
	Stock    int64       `json:"stock"               yaml:"stock"`
	PerBuyer int64       `json:"per_buyer,omitempty" yaml:"per_buyer,omitempty"`
	StartsAt string      `json:"starts_at,omitempty" yaml:"starts_at,omitempty"`
	EndsAt   string      `json:"ends_at,omitempty"   yaml:"ends_at,omitempty"`
	Uses     []sale.Line `json:"uses,omitempty"      yaml:"uses,omitempty"`
}

// Of returns the file of a spec.
func Of(spec sale.Spec) File {
	file := File{
		Name: spec.Name, PerBuyer: spec.PerBuyer, Hold: DurationText(spec.Hold), MaxHold: DurationText(spec.MaxHold),
		StartsAt: timeText(spec.StartsAt), EndsAt: timeText(spec.EndsAt),
		Durability: spec.Durability, Shards: spec.Shards, MaxBacklog: spec.MaxBacklog, Retain: DurationText(spec.Retain),
	}
	for _, limit := range spec.Limits {
		file.Limits = append(file.Limits, fileLimit(limit))
	}
	for _, item := range spec.Items {
		file.Items = append(file.Items, fileItem{item.SKU, item.Stock, item.PerBuyer, timeText(item.StartsAt), timeText(item.EndsAt), item.Uses})
	}
	return file
}

// Write writes the file as YAML.
func (f File) Write(w io.Writer) error {
	// The encoder keeps several kilobytes for each item until its document ends, so items go in parts.
	const itemsPerPart, heading = 500, "items:\n"
	items := f.Items
	f.Items = items[:min(len(items), itemsPerPart)]
	if err := encode(w, f); err != nil {
		return err
	}
	for part := range slices.Chunk(items[len(f.Items):], itemsPerPart) {
		var text bytes.Buffer
		if err := encode(&text, map[string][]fileItem{"items": part}); err != nil {
			return err
		} else if _, err := w.Write(text.Bytes()[len(heading):]); err != nil {
			return err
		}
	}
	return nil
}

func encode(w io.Writer, value any) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(value), encoder.Close())
}

// DurationText is empty for no duration.
func DurationText(length time.Duration) string {
	if length == 0 {
		return ""
	}
	return length.String()
}

func timeText(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Format(time.RFC3339Nano)
}
