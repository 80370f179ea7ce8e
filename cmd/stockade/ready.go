package main

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// readyCmd is a container's health check: the image has no shell and no curl.
type readyCmd struct {
	URL string `default:"http://127.0.0.1:8080" placeholder:"URL" help:"The server. Default: http://127.0.0.1:8080."`
}

func (c *readyCmd) Run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(c.URL, "/")+"/readyz", nil)
	if err != nil {
		return engine.Invalidf("--url must be like http://127.0.0.1:8080")
	}
	notReady := func(why string) error {
		return engine.NewError(engine.ErrRefused, "not_ready", "the server is not ready: "+why)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return notReady(err.Error())
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return notReady(response.Status)
	}
	return nil
}
