package webhook

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/sale"
)

func TestLargeBatchesAreSplitAndKeepTheirIDs(t *testing.T) {
	t.Parallel()
	var events, received []sale.Event
	var ids []string
	for i := range 500 {
		events = append(events, sale.Event{ID: fmt.Sprint(i), SKUs: []string{strings.Repeat("x", 5000)}})
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var payload struct{ Data struct{ Events []sale.Event } }
		body, _ := io.ReadAll(r.Body)
		if err := json.Unmarshal(body, &payload); err != nil || len(body) > maxBodyBytes {
			t.Errorf("%d bytes: %v", len(body), err)
		}
		received, ids = append(received, payload.Data.Events...), append(ids, r.Header.Get("Webhook-Id"))
	}))
	defer server.Close()
	hook := NewSender([]Webhook{{Name: "erp", URL: server.URL, Key: []byte("key")}}).Hooks()[0]
	for _, page := range [][]sale.Event{events, events[:499]} {
		if err := hook.Send(t.Context(), page); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(received, slices.Concat(events, events[:499])) {
		t.Errorf("got %d events, or other ones", len(received))
	}
	if len(ids) != 6 || !slices.Equal(ids[:2], ids[3:5]) || ids[0] == ids[1] || ids[2] == ids[5] {
		t.Errorf("the ids are %v", ids)
	}
}
