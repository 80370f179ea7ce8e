package sale

import (
	"context"

	"github.com/stockade-go/stockade/sale/internal/shard"
)

// Retire does at once what the upkeep would: it moves all that is older than the sale's retain out of Redis.
func (s *Sales) Retire(ctx context.Context, name string) error {
	return s.with(ctx, name, func(v *shard.Sale) error {
		return v.EachShard(func(on *shard.Shard) error {
			err := on.CatchUp(ctx)
			for more := true; more && err == nil; {
				var found shard.Description
				if found, err = on.Describe(ctx); err == nil {
					more, err = on.Retire(ctx, found)
				}
			}
			return err
		})
	})
}

// ShardKeys returns the key of each of a sale's shards.
func (s *Sales) ShardKeys(ctx context.Context, name string) (keys []string, err error) {
	err = s.with(ctx, name, func(v *shard.Sale) error {
		for _, on := range v.Shards {
			keys = append(keys, on.Key)
		}
		return nil
	})
	return keys, err
}
