package ledger

import (
	"fmt"
	"time"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// stringOrNull scans a text or binary column, and NULL as "".
type stringOrNull string

func orEmpty(target *string) *stringOrNull { return (*stringOrNull)(target) }

func (s *stringOrNull) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*s = ""
	case string:
		*s = stringOrNull(value)
	case []byte:
		*s = stringOrNull(value)
	default:
		return fmt.Errorf("a %T is not a string", value)
	}
	return nil
}

// instant scans a timestamp column, and NULL as 0. Neighbouring orders mostly
// share their times, so it parses SQLite's text only when that changes.
type instant struct {
	millis int64
	text   string
}

func (i *instant) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*i = instant{}
	case time.Time:
		*i = instant{millis: value.UnixMilli()}
	case string:
		if value != i.text {
			parsed, err := time.Parse(backend.TimeLayout, value)
			*i = instant{millis: parsed.UnixMilli(), text: value}
			return err
		}
	default:
		return fmt.Errorf("a %T is not a time", value)
	}
	return nil
}
