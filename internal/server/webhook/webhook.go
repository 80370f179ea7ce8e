// Package webhook posts committed events to receivers, signed as Standard Webhooks specifies.
// Each webhook is a hook of the ledger, which keeps its place, its order and its retries.
package webhook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

const (
	requestTimeout = 15 * time.Second
	// maxBodyBytes is under the 1 MiB that many servers accept by default.
	maxBodyBytes = 1_000_000
	// maxAnswerBytes are read, and dropped, so that the connection can be used again.
	maxAnswerBytes = 64 << 10
)

// Webhook is a receiver of committed events.
type Webhook struct {
	Name, URL string
	// Key signs the deliveries. It is the secret, decoded.
	Key []byte
	// Kinds is empty for all.
	Kinds []sale.EventKind
}

// Sender sends to a set of webhooks. It is safe for concurrent use.
type Sender struct {
	client   *http.Client
	webhooks atomic.Pointer[map[string]Webhook] // by name
}

// NewSender returns a Sender. Nothing is sent until a ledger has its Hooks.
func NewSender(webhooks []Webhook) *Sender {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	s := &Sender{client: &http.Client{
		Transport: transport, Timeout: requestTimeout,
		// Only the operator says where events go.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	s.webhooks.Store(new(byName(webhooks)))
	return s
}

func byName(webhooks []Webhook) map[string]Webhook {
	named := map[string]Webhook{}
	for _, webhook := range webhooks {
		named[webhook.Name] = webhook
	}
	return named
}

// Hooks returns a hook for each webhook, with its name.
func (s *Sender) Hooks() (hooks []ledger.Hook) {
	for name := range *s.webhooks.Load() {
		hooks = append(hooks, ledger.Hook{Name: name, Send: func(ctx context.Context, events []sale.Event) error {
			return s.send(ctx, (*s.webhooks.Load())[name], events)
		}})
	}
	return hooks
}

// PrepareReload returns a function that takes on new settings for the same webhooks. A ledger's hooks are fixed once it is open.
func (s *Sender) PrepareReload(webhooks []Webhook) (apply func(), err error) {
	next := byName(webhooks)
	if !maps.EqualFunc(*s.webhooks.Load(), next, func(Webhook, Webhook) bool { return true }) {
		return nil, engine.Invalidf("adding, removing or renaming a webhook needs a restart")
	}
	return func() { s.webhooks.Store(&next) }, nil
}

// send posts the events that the webhook wants, in order, in as few requests as they fit in.
func (s *Sender) send(ctx context.Context, to Webhook, events []sale.Event) error {
	var next batch
	for _, event := range events {
		if len(to.Kinds) > 0 && !slices.Contains(to.Kinds, event.Kind) {
			continue
		}
		encoded, err := json.Marshal(event)
		if err != nil {
			return fmt.Errorf("%w: %w", ledger.ErrEventRejected, err)
		}
		if !next.hasRoomFor(encoded) {
			if err := s.post(ctx, to, next); err != nil {
				return err
			}
			next = batch{}
		}
		next.add(event, encoded)
	}
	return s.post(ctx, to, next)
}

// A batch is the events of one request.
type batch struct {
	ids     []string
	encoded []byte // with commas between
	lastAt  time.Time
}

func (b *batch) hasRoomFor(event []byte) bool {
	const envelopeBytes = 128
	return len(b.encoded)+len(event)+envelopeBytes <= maxBodyBytes
}

func (b *batch) add(event sale.Event, encoded []byte) {
	if len(b.ids) > 0 {
		b.encoded = append(b.encoded, ',')
	}
	b.ids, b.encoded, b.lastAt = append(b.ids, event.ID), append(b.encoded, encoded...), event.At
}

func (b *batch) body() []byte {
	return fmt.Appendf(nil, `{"type":"stockade.events","timestamp":%q,"data":{"events":[%s]}}`, b.lastAt.Format(time.RFC3339Nano), b.encoded)
}

// id is equal only for the same events, so a receiver that drops repeated ids loses none.
func (b *batch) id(webhook string) string {
	digest := sha256.New()
	for _, text := range append([]string{webhook}, b.ids...) {
		_, _ = io.WriteString(digest, text+"\n")
	}
	return fmt.Sprintf("msg_%x", digest.Sum(nil)[:16])
}

func (s *Sender) post(ctx context.Context, to Webhook, events batch) error {
	if len(events.ids) == 0 {
		return nil
	}
	request, err := signedRequest(ctx, to, events.id(to.Name), events.body())
	if err == nil {
		err = s.do(request)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // The URL may hold a password or a token.
	}
	if err != nil {
		return fmt.Errorf("post the batch that starts with the event %s: %w", events.ids[0], err)
	}
	return nil
}

func signedRequest(ctx context.Context, to Webhook, id string, body []byte) (*http.Request, error) {
	signer, err := standardwebhooks.NewWebhookRaw(to.Key)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Stockade")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, nil
}

func (s *Sender) do(request *http.Request) error {
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes)
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return fmt.Errorf("the receiver answered %d, and redirects are not followed", status)
	// 400 is not among these, as many receivers answer it to a wrong signature.
	case status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w with the status %d", ledger.ErrEventRejected, status)
	default:
		return fmt.Errorf("the receiver answered %d", status)
	}
}
