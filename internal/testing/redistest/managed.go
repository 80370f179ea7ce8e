package redistest

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// MaxArguments is how many a Managed server takes in one command, its name included.
const MaxArguments = 3999

// Managed stands in for a managed service, with the limits of several at once. It has no
// WAIT, FUNCTION, FCALL or CONFIG, no INFO inside scripts, and no command of over MaxArguments.
type Managed struct {
	server *Server
	proxy  *Proxy

	mu     sync.Mutex
	widest int
	seen   chan struct{} // gets a signal when the monitor meets mark
	mark   string
}

// The user of a Managed server's clients, which takes any password.
const managedUser = "managed"

// StartManaged puts those limits in front of a server, which stays unlimited for its own clients.
func StartManaged(tb TB, server *Server) *Managed {
	tb.Helper()
	// An ACL reaches inside scripts, and the proxy answers INFO outside them.
	server.do("ACL", "SETUSER", managedUser, "on", "nopass", "~*", "&*", "+@all", "-info")
	m := &Managed{server: server, seen: make(chan struct{}, 1), mark: rand.Text()}
	m.proxy = startProxy(tb, server.Addr, m.impose)

	monitor, err := net.Dial("tcp", server.Addr)
	must(tb, err)
	closeLater(tb, monitor)
	_, err = monitor.Write([]byte("MONITOR\r\n"))
	must(tb, err)
	commands := bufio.NewReader(monitor)
	_, err = commands.ReadString('\n') // OK
	must(tb, err)
	go m.measure(commands)
	return m
}

// URL returns the limited endpoint's.
func (m *Managed) URL() string { return "redis://" + managedUser + ":any@" + m.proxy.Addr }

// Client returns a new client of the limited endpoint.
func (m *Managed) Client() *redis.Client {
	return closeLater(m.server.tb, redis.NewClient(&redis.Options{Addr: m.proxy.Addr, Username: managedUser, Password: "any"}))
}

// Widest returns the most arguments that a command has had so far, be it refused or called by a script.
func (m *Managed) Widest() int {
	m.server.do("ECHO", m.mark)
	<-m.seen
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.widest
}

func (m *Managed) note(arguments int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.widest = max(m.widest, arguments)
}

var withoutEscapes = strings.NewReplacer(`\\`, "", `\"`, "")

// measure reads MONITOR's lines, which quote each argument and escape the quotes within.
func (m *Managed) measure(commands *bufio.Reader) {
	for {
		line, err := commands.ReadString('\n')
		if err != nil {
			return
		}
		m.note(strings.Count(withoutEscapes.Replace(line), `"`) / 2)
		if strings.Contains(line, m.mark) {
			m.seen <- struct{}{}
		}
	}
}

// impose replaces each command that it answers itself by one that makes the server give
// that answer. So replies keep their order in a pipeline.
func (m *Managed) impose(request []byte) (forwarded []byte) {
	for len(request) > 0 {
		size, _ := commandSize(request)
		command := request[:size]
		request = request[size:]

		var count int
		_, _ = fmt.Sscanf(string(command[:min(16, size)]), "*%d", &count)
		m.note(count)
		lines := bytes.SplitN(command, []byte("\r\n"), 6) // the count, then a length and a text for each argument
		switch name := strings.ToLower(string(lines[2])); {
		case count > MaxArguments:
			command = refusal("ERR too many arguments")
		case name == "wait", name == "function", name == "fcall", name == "fcall_ro", name == "config":
			command = refusal("ERR unknown command '" + name + "'")
		case name == "info" && count == 1:
			command = encodeCommand("echo", m.server.admin.Info(context.Background()).Val())
		case name == "info":
			command = encodeCommand("echo", m.server.admin.Info(context.Background(), string(lines[4])).Val())
		}
		forwarded = append(forwarded, command...)
	}
	return forwarded
}

func refusal(message string) []byte {
	return encodeCommand("eval", "return {err = ARGV[1]}", "0", message)
}

func encodeCommand(args ...string) []byte {
	command := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		command = fmt.Appendf(command, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return command
}
