package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

// Listener is a subscription to one channel. Messages only save time, so its user must also work without them.
type Listener struct {
	Channel string
	// OnState is told when the subscription begins and ends. Messages may have been missed around either.
	OnState   func(subscribed bool)
	OnMessage func(payload string)
	// Silence is how long the connection may be quiet before it is checked. The default is the client's timeout.
	Silence time.Duration
}

// Listen keeps a subscription open, on a connection of its own, until ctx ends.
func (e *Engine) Listen(ctx context.Context, l Listener) {
	warned := false
	for pause := time.Duration(0); Sleep(ctx, pause) == nil; {
		subscribed, err := e.receive(ctx, l)
		if subscribed {
			pause = 0
			l.OnState(false)
		}
		pause = min(2*pause+10*time.Millisecond, 2*time.Second)
		if redis.IsPermissionError(err) {
			pause = time.Minute
			if !warned {
				e.config.Logger.Warn("waiting calls poll, because this Redis user may not subscribe", "channel", l.Channel)
			}
			warned = true
		}
	}
}

// receive subscribes, and delivers messages until the connection fails.
func (e *Engine) receive(ctx context.Context, l Listener) (subscribed bool, err error) {
	subscription := e.rdb.Subscribe(ctx, l.Channel)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = subscription.Close() })

	for pinged := false; ; {
		received, err := subscription.ReceiveTimeout(ctx, cmp.Or(l.Silence, e.config.Timeout))
		if pinged = !pinged && errors.Is(err, os.ErrDeadlineExceeded); pinged {
			err = subscription.Ping(ctx)
		}
		if err != nil {
			return subscribed, err
		}
		switch received := received.(type) {
		case *redis.Subscription:
			subscribed = true
			l.OnState(true)
		case *redis.Message:
			l.OnMessage(received.Payload)
		}
	}
}
