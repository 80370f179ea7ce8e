package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

const httpToken = "bench-token-0123456789abcdef"

// An httpConn is one connection of the load generator. net/http's client would
// use more of the machine than the servers under test.
type httpConn struct {
	conn      net.Conn
	reader    *bufio.Reader
	out, body []byte
}

func dialHTTP(e *env, addr string) *httpConn {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		e.Fatalf("load generator: %v", err)
	}
	e.Cleanup(func() { _ = conn.Close() })
	return &httpConn{conn: conn, reader: bufio.NewReader(conn)}
}

// An httpSender is one caller's way to the server.
type httpSender interface {
	// send fills each # in the template with seq, and returns the body of a 200 that
	// contains want. The body lasts until the next call.
	send(methodAndPath, template string, seq int64, want string) ([]byte, error)
}

func appendFilled(body []byte, template string, seq int64) []byte {
	for more := true; more; {
		var text string
		text, template, more = strings.Cut(template, "#")
		if body = append(body, text...); more {
			body = strconv.AppendInt(body, seq, 10)
		}
	}
	return body
}

func (c *httpConn) send(methodAndPath, template string, seq int64, want string) ([]byte, error) {
	c.body = appendFilled(c.body[:0], template, seq)
	return c.sendBody(methodAndPath, want)
}

func (c *httpConn) sendBody(methodAndPath, want string) ([]byte, error) {
	c.out = append(c.out[:0], methodAndPath...)
	c.out = append(c.out, " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "+httpToken+"\r\nContent-Type: application/json\r\nContent-Length: "...)
	c.out = append(strconv.AppendInt(c.out, int64(len(c.body)), 10), "\r\n\r\n"...)
	c.out = append(c.out, c.body...)
	if _, err := c.conn.Write(c.out); err != nil {
		return nil, err
	}
	succeeded, body, err := c.receive()
	if err == nil && (!succeeded || !bytes.Contains(body, []byte(want))) {
		err = fmt.Errorf("%s: want 200 with %s, got: %s", methodAndPath, want, body)
	}
	return body, err
}

func (c *httpConn) receive() (succeeded bool, body []byte, err error) {
	line, err := c.reader.ReadSlice('\n')
	succeeded = bytes.HasPrefix(line, []byte("HTTP/1.1 200 "))
	length := -1
	for err == nil && len(line) > len("\r\n") {
		line, err = c.reader.ReadSlice('\n')
		if digits, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, err = strconv.Atoi(string(bytes.TrimSpace(digits)))
		}
	}
	if err != nil || length < 0 {
		return false, nil, errors.Join(errors.New("no answer with a length"), err)
	}
	c.body = slices.Grow(c.body[:0], length)[:length]
	_, err = io.ReadFull(c.reader, c.body)
	return succeeded, c.body, err
}

// An httpServer is a process apart from the load generator, for ours and the peers alike.
type httpServer struct {
	addr    string
	process *testproc.Process
	batched bool // callers share requests to the batch route
}

func startHTTPServer(e *env, cmd *exec.Cmd, environment ...string) (httpServer, error) {
	addr := testproc.Addr(testproc.ReservePort(e))
	for _, setting := range os.Environ() {
		if !strings.HasPrefix(setting, "STOCKADE_") {
			cmd.Env = append(cmd.Env, setting)
		}
	}
	cmd.Dir = e.TempDir()
	cmd.Env = append(cmd.Env, "STOCKADE_LISTEN="+addr, "STOCKADE_REDIS="+e.url, "STOCKADE_DB="+e.dsn, "STOCKADE_ADMIN_TOKEN="+httpToken)
	cmd.Env = append(cmd.Env, environment...)
	process, err := testproc.Start(cmd, filepath.Join(cmd.Dir, "log"))
	if err != nil {
		return httpServer{}, err
	}
	e.Cleanup(process.Kill)
	return httpServer{addr: addr, process: process}, process.AwaitReady(func() error {
		answer, err := http.Get("http://" + addr + "/healthz")
		if err != nil {
			return err
		}
		return answer.Body.Close()
	})
}

// stockadeBinary builds the real command, into the repository's bin.
var stockadeBinary = sync.OnceValues(func() (string, error) {
	path, err := filepath.Abs("../bin/stockade-bench")
	if err != nil {
		return "", err
	}
	if output, err := exec.Command("go", "build", "-C", "..", "-buildvcs=false", "-o", path, "./cmd/stockade").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building stockade, which needs bench as the working directory: %w: %s", err, output)
	}
	return path, nil
})

func startStockadeServer(e *env) (httpServer, error) {
	binary, err := stockadeBinary()
	if err != nil {
		return httpServer{}, err
	}
	return startHTTPServer(e, exec.Command(binary, "serve"))
}

// An httpCall makes the requests that count as one call.
type httpCall func(c httpSender, seq int64) error

// trial gives each caller a connection of its own, unless they share batches.
func (s httpServer) trial(e *env, call httpCall, check func(ctx context.Context, counted int64) error) trial {
	conns := make([]httpSender, e.callers)
	connect := func() httpSender { return dialHTTP(e, s.addr) }
	if s.batched {
		connect = startHTTPBatcher(e, s.addr).newCaller
	}
	for i := range conns {
		conns[i] = connect()
	}
	return trial{
		call:  func(_ context.Context, caller int, seq int64) (bool, error) { return true, call(conns[caller], seq) },
		check: check,
	}
}

// peakMegabytes returns the most memory that the process has had resident. Where
// there is no /proc it returns what is resident now.
func (s httpServer) peakMegabytes() (float64, error) {
	pid := strconv.Itoa(s.process.PID())
	text, err := os.ReadFile("/proc/" + pid + "/status")
	if err == nil {
		_, text, _ = bytes.Cut(text, []byte("VmHWM:"))
	} else if text, err = exec.Command("ps", "-o", "rss=", "-p", pid).Output(); err != nil {
		return 0, err
	}
	var kibibytes float64
	_, err = fmt.Sscan(string(text), &kibibytes)
	return kibibytes * 1024 / 1e6, err
}
