package console_test

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type page struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) page {
	// The sandbox cannot start as root, as in a container. No name resolves, so
	// the page must work without the internet.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(testproc.Patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stop := context.WithTimeout(context.Background(), 3*testproc.Patience)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return page{t, ctx}
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p page) click(selector string) {
	p.t.Helper()
	selector += `:not([aria-disabled="true"])`
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p page) enter(selector, text string) {
	p.t.Helper()
	p.do(chromedp.WaitVisible(chromedp.CSS(selector)), chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (p page) await(expression, want string) {
	p.t.Helper()
	err := testproc.Poll(p.ctx, func() error {
		got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err == nil && !strings.Contains(got, want) {
			err = fmt.Errorf("%s is %q, want %q", expression, got, want)
		}
		return err
	})
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p page) shows(selector, want string) {
	p.t.Helper()
	p.await(fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join('|')", selector), want)
}

// retype replaces a field's text.
func (p page) retype(selector, text string) {
	p.t.Helper()
	p.await(fmt.Sprintf("(field => (field.focus(), field.select(), field === document.activeElement))(document.querySelector(%q))", selector), "true")
	p.do(chromedp.KeyEvent("\b" + text))
}

// lists waits until the rows of a list have exactly these keys.
func (p page) lists(selector string, keys ...string) {
	p.t.Helper()
	p.await(fmt.Sprintf("`<${[...document.querySelector(%q).children].map(e => e.dataset.key)}>`", selector), "<"+strings.Join(keys, ",")+">")
}

// offers waits until these are all the buttons of the main area.
func (p page) offers(buttons ...string) {
	p.t.Helper()
	p.await("`<${[...document.querySelectorAll('main button')].filter(b => b.checkVisibility()).map(b => b.innerText)}>`", "<"+strings.Join(buttons, ",")+">")
}

func (p page) hasFocusOn(selector string) {
	p.t.Helper()
	p.await(fmt.Sprintf("document.activeElement.matches(%q) || document.activeElement.outerHTML.slice(0, 60)", selector), "true")
}

//go:embed testdata/contrast.js
var faintParts string

// isLegible checks the page's contrast in both colour schemes, and that it fits a phone.
// It also leaves screenshots, which go test -artifacts keeps.
func (p page) isLegible(name string) {
	p.t.Helper()
	for _, screen := range []struct {
		width  int64
		scheme string
	}{{320, "dark"}, {1280, "light"}} {
		p.do(chromedp.EmulateViewport(screen.width, 900))
		p.await("document.documentElement.scrollWidth <= innerWidth", "true")
		for _, scheme := range []string{"light", "dark", screen.scheme} {
			p.await(fmt.Sprintf("(document.documentElement.style.colorScheme = %q, `<${%s\n}>`)", scheme, strings.TrimRight(faintParts, ";\n")), "<>")
		}
		image := must(chromedp.Run(p.ctx, chromedp.CaptureScreenshot()))
		if err := os.WriteFile(filepath.Join(p.t.ArtifactDir(), fmt.Sprintf("%s-%d.png", name, screen.width)), image, 0o600); err != nil {
			p.t.Fatal(err)
		}
	}
}
