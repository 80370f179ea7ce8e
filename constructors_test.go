package stockade_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/limit/httplimit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/script"
)

func errorOf[T any](_ T, err error) error { return err }

func TestConstructorsRefuseNil(t *testing.T) {
	t.Parallel()
	rules := []limit.Rule{{Name: "api", Limit: 1, Window: time.Second}}
	for name, err := range map[string]error{
		"no client":           errorOf(stockade.New(nil, stockade.Config{})),
		"a nil Client":        errorOf(stockade.New((*redis.Client)(nil), stockade.Config{})),
		"a nil ClusterClient": errorOf(stockade.New((*redis.ClusterClient)(nil), stockade.Config{})),
		"lock.New":            errorOf(lock.New(nil, lock.Config{})),
		"limit.New":           errorOf(limit.New(nil, limit.Config{Rules: rules})),
		"limit.NewCounter":    errorOf(limit.NewCounter(nil, limit.CounterConfig{Name: "seats"})),
		"httplimit.New":       errorOf(httplimit.New(nil, httplimit.Config{})),
		"script.New":          errorOf(script.New(nil, script.Config{})),
	} {
		if !errors.Is(err, stockade.ErrInvalid) || !strings.Contains(err.Error(), "is nil") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
