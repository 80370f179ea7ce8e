package serverfile

import (
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/internal/server/webhook"
	"github.com/stockade-go/stockade/sale"
)

var webhookFields = []yamlfile.Field[webhook.Webhook]{
	yamlfile.Value("name", yamlfile.AsTyped[string], func(w *webhook.Webhook) *string { return &w.Name }).Required(),
	yamlfile.Value("url", receiverURL, func(w *webhook.Webhook) *string { return &w.URL }).Required().Secret(),
	yamlfile.Value("secret_env", signingKey, func(w *webhook.Webhook) *[]byte { return &w.Key }).Required().Secret(),
	yamlfile.Nested[webhook.Webhook]("kinds"),
}

func receiverURL(text string) (string, error) {
	parsed, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"http", "https"}, parsed.Scheme) || parsed.Hostname() == "" || strings.ContainsAny(text, "# ") {
		return "", errors.New("must be like https://erp.example.com/stockade, with no space or #")
	}
	return text, nil
}

// signingKey reads a secret in the form that Standard Webhooks specifies.
func signingKey(name string) ([]byte, error) {
	secret, err := variable(name)
	if err != nil {
		return nil, err
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return nil, errors.New("must name a variable that holds whsec_ and 24 to 64 bytes in base64, as from: openssl rand -base64 32")
	}
	return key, nil
}

func (r reader) webhooks(node *yaml.Node) (webhooks []webhook.Webhook) {
	names := uniqueNames{}
	for _, entry := range r.namedList(node, "webhooks") {
		var w webhook.Webhook
		w.Kinds = r.kinds(yamlfile.ReadMapping(r.Reader, entry, "a webhook", webhookFields, &w, nil)["kinds"])
		if w.Name == "" || r.Check(entry.Line, engine.CheckName("the name", w.Name, journal.MaxName)) {
			names.add(r, w.Name, entry.Line)
		}
		webhooks = append(webhooks, w)
	}
	return webhooks
}

func (r reader) kinds(node *yaml.Node) (kinds []sale.EventKind) {
	if node == nil {
		return nil
	}
	if node.Kind != yaml.SequenceNode || len(node.Content) == 0 {
		r.Mistake(node.Line, "kinds must be a list such as [sold, refunded]; leave it out for all kinds")
		return nil
	}
	for _, entry := range node.Content {
		text, ok := r.Text(entry, "a kind")
		if kinds = append(kinds, sale.EventKind(text)); ok && !slices.Contains(sale.EventKinds(), sale.EventKind(text)) {
			r.Mistake(entry.Line, "unknown kind %.60q; the kinds are %v", text, sale.EventKinds())
		}
	}
	return kinds
}
