package engine

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// UnusedTagOn returns a name for Key whose slot a primary serves. No user's name is the same, as none can hold a tab.
func (e *Engine) UnusedTagOn(ctx context.Context, primary *redis.Client) (string, error) {
	const tries = 1 << 17 // enough to find a single slot
	for i := range tries {
		tag := "probe\t" + strconv.Itoa(i)
		owner, err := e.Primary(ctx, e.Key("sale", tag))
		if err != nil || owner.Options().Addr == primary.Options().Addr {
			return tag, err
		}
	}
	return "", fmt.Errorf("%s serves no slot", primary.Options().Addr)
}
