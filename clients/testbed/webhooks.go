package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

const (
	webhookKey = "the key that the server signs by"
	otherKey   = "a key that the server never had."
)

func secretOf(key string) string { return "whsec_" + base64.StdEncoding.EncodeToString([]byte(key)) }

type delivery struct {
	headers map[string]string
	body    string
}

// A receiver keeps the first webhook request of each sale.
type receiver struct {
	url    string
	bySale sync.Map
}

func startReceiver(tb testproc.TB) *receiver {
	r := &receiver{}
	server := httptest.NewServer(r)
	tb.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var message struct {
		Data struct{ Events []struct{ Sale string } }
	}
	body, err := io.ReadAll(request.Body)
	if err != nil || json.Unmarshal(body, &message) != nil || len(message.Data.Events) == 0 {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	received := delivery{headers: map[string]string{}, body: string(body)}
	for _, name := range []string{"webhook-id", "webhook-timestamp", "webhook-signature"} {
		received.headers[name] = request.Header.Get(name)
	}
	r.bySale.LoadOrStore(message.Data.Events[0].Sale, received)
}

// arguments awaits the sale's request, and returns it for a client to verify.
func (r *receiver) arguments(sale, spoil string) (map[string]any, error) {
	var received delivery
	err := testproc.Poll(context.Background(), func() error {
		found, ok := r.bySale.Load(sale)
		if !ok {
			return errors.New("no webhook came")
		}
		received = found.(delivery)
		return nil
	})
	if err != nil {
		return nil, err
	}
	secrets, headers, body := []string{secretOf(webhookKey)}, maps.Clone(received.headers), received.body
	switch spoil {
	case "":
	case "secret":
		secrets = []string{secretOf(otherKey)}
	case "one_of_two_secrets":
		secrets = []string{secretOf(otherKey), secretOf(webhookKey)}
	case "one_of_two_signatures":
		headers["webhook-signature"] = sign(otherKey, headers, body) + " " + sign(webhookKey, headers, body)
	case "body":
		body += " "
	case "headers":
		clear(headers)
	case "webhook-id", "webhook-timestamp", "webhook-signature":
		headers[spoil] += "é"
	case "age":
		headers["webhook-timestamp"] = strconv.FormatInt(time.Now().Add(-6*time.Minute).Unix(), 10)
		headers["webhook-signature"] = sign(webhookKey, headers, body)
	default:
		err = fmt.Errorf("cannot spoil %q", spoil)
	}
	return map[string]any{"secrets": secrets, "headers": headers, "body": body}, err
}

func sign(key string, headers map[string]string, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(headers["webhook-id"] + "." + headers["webhook-timestamp"] + "." + body))
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
