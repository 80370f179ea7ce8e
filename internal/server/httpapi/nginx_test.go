package httpapi

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

const nginxMain = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
	%s
}`

// startNginx runs the documented configuration, and returns its URL.
func startNginx(t *testing.T, stockadeAddr, siteAddr, token string) string {
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx"
	}
	documented, err := os.ReadFile("../../../deploy/nginx.conf")
	if err != nil {
		t.Fatal(err)
	}
	dir, addr := t.TempDir(), testproc.Addr(testproc.ReservePort(t))
	site := strings.NewReplacer("127.0.0.1:8080", stockadeAddr, "127.0.0.1:8000", addr, "127.0.0.1:3000", siteAddr, "TOKEN", token).Replace(string(documented))
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxMain, site), 0o600); err != nil {
		t.Fatal(err)
	}
	process, err := testproc.Start(exec.Command(program, "-p", dir, "-c", "nginx.conf", "-e", "stderr"), filepath.Join(dir, "log"))
	if err != nil {
		t.Fatalf("%v; scripts/deps.sh servers installs nginx", err)
	}
	t.Cleanup(process.Kill)
	err = process.AwaitReady(func() error {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		t.Fatal(err)
	}
	return "http://" + addr
}

func TestNginxPassesTwoOfSixUnderALimitOfTwo(t *testing.T) {
	t.Parallel()
	tokens, _ := NewTokens("app", "")
	in := start(t, Config{Tokens: tokens, Policies: twoAnHour("")})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/private" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.Copy(w, r.Body)
	}))
	t.Cleanup(site.Close)
	post := func(url string, ownKey int) answer {
		request, _ := http.NewRequest(http.MethodPost, fmt.Sprint(url, "?key=", ownKey), strings.NewReader("order"))
		request.Header.Set(keyHeader, fmt.Sprint(ownKey))
		response, err := site.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return answer{status: response.StatusCode, header: response.Header, text: string(body)}
	}

	gateway := startNginx(t, in.addr, site.Listener.Addr().String(), "app")
	for i, want := range []int{200, 403, 429, 429, 429, 429} {
		path := "/"
		if want == http.StatusForbidden { // The site's own is not taken for a limit.
			path = "/private"
		}
		got := post(gateway+path, i)
		refused := want == http.StatusTooManyRequests
		if got.status != want || (got.text == "order") == refused || (got.header.Get("Retry-After") != "") != refused ||
			got.header.Get("RateLimit-Policy") != `"api";q=2;w=3600` || !strings.HasPrefix(got.header.Get("RateLimit"), fmt.Sprintf(`"api";r=%d;`, max(1-i, 0))) {
			t.Errorf("request %d: want %d, got %d %v %s", i, want, got.status, got.header, got.text)
		}
	}
	if got := post(startNginx(t, in.addr, site.Listener.Addr().String(), "wrong"), 0); got.status != http.StatusInternalServerError {
		t.Errorf("with a wrong token: %d", got.status)
	}
}
