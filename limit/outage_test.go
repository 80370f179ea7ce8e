package limit_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
)

var threeAnHour = []limit.Rule{{Name: "r", Limit: 3, Window: time.Hour}}

func proxiedClient(t *testing.T, timeout time.Duration) (*redistest.Proxy, *stockade.Client) {
	t.Helper()
	proxy := redistest.StartProxy(t, strings.TrimPrefix(redistest.SharedURL(t), "redis://"))
	return proxy, newClient(t, proxy.Client(), stockade.Config{Prefix: redistest.Prefix(), Timeout: timeout})
}

func TestAnOutageIsAnErrorByDefault(t *testing.T) {
	t.Parallel()
	proxy, client := proxiedClient(t, 200*time.Millisecond)
	proxy.Cut()
	decision, err := must(limit.New(client, limit.Config{Rules: threeAnHour})).Take(t.Context(), "k", 1)
	if decision.Allowed || !errors.Is(err, stockade.ErrUnavailable) {
		t.Errorf("Take = %+v, %v", decision, err)
	}
}

func TestOutagePolicies(t *testing.T) {
	t.Parallel()
	for policy, want := range map[limit.OutagePolicy]int64{limit.Allow: 10, limit.Deny: 0, limit.Local: 3} {
		proxy, client := proxiedClient(t, 0)
		config := limit.Config{Rules: threeAnHour, OnOutage: policy, OutageAfter: 20 * time.Millisecond}
		proxy.Blackhole()
		passed := race(t, 10, func(int) (limit.Decision, error) {
			decision, err := must(limit.New(client, config)).Take(t.Context(), "k", 1)
			equal(t, "the cause has a code", stockade.Code(decision.Outage) != "", true)
			equal(t, "a refusal has a wait", decision.RetryAfter > 0, !decision.Allowed)
			return decision, err
		})
		equal(t, string(policy), passed, want)

		l := must(limit.New(client, config))
		equal(t, "a cost above the limit", must(l.Take(t.Context(), "k", 4)).Never, true)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := l.Take(cancelled, "k", 1)
		equal(t, "a cancelled call fails", errors.Is(err, context.Canceled), true)

		proxy.Heal()
		config.OutageAfter = time.Minute
		equal(t, "the outage after healing", must(must(limit.New(client, config)).Take(t.Context(), "other", 1)).Outage, nil)
	}
}

func TestALostReplyNeverChargesTwice(t *testing.T) {
	t.Parallel()
	proxy, client := proxiedClient(t, 20*time.Second)
	l, counter := must(limit.New(client, limit.Config{Rules: threeAnHour})), must(limit.NewCounter(client, limit.CounterConfig{Name: "c"}))
	must(l.Take(t.Context(), "load", 1))
	must(l.Peek(t.Context(), "load", 1))
	must(counter.Get(t.Context(), "load"))

	proxy.DropReply("r:plain")
	_, err := l.Take(t.Context(), "plain", 1)
	equal(t, "a plain take is unknown", errors.Is(err, stockade.ErrOutcomeUnknown), true)
	equal(t, "remaining", must(l.Peek(t.Context(), "plain", 1)).Remaining, 2)

	proxy.DropReply("r:named")
	decision := must(l.Take(t.Context(), "named", 1, limit.ID("a")))
	equal(t, "a take with an id is settled", decision.Replayed && decision.Remaining == 2, true)

	proxy.DropReply("c:k")
	equal(t, "an add with an id", must(counter.AddOnce(t.Context(), "k", "a", 7)), limit.Count{Value: 7, Replayed: true})
}
