package redistest

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"iter"
	"net"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	readBufferBytes = 64 << 10
	packetsInFlight = 1024
)

// link is one proxied connection.
type link struct {
	proxy          *Proxy
	client, server net.Conn
	struck         chan strike // faults that wait for the server's next reply
}

type strike struct {
	*Fault
	request []byte
}

func (p *Proxy) serve(ctx context.Context, client net.Conn, target string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() {
		_ = client.Close()
		_ = server.Close()
	})
	l := &link{proxy: p, client: client, server: server, struck: make(chan strike, packetsInFlight)}
	go l.forwardRequests(ctx)
	l.forwardReplies(ctx)
}

func (l *link) forwardRequests(ctx context.Context) {
	// A half close lets the server finish what it was sent.
	defer closeWrite(l.server)
	for request := range l.proxy.carry(ctx, l.client, readRequest, &l.proxy.requestDelay) {
		fault := l.proxy.takeFault(request)
		if fault != nil {
			if fault.kind == holdRequest && !wait(ctx, fault.released) {
				close(fault.ran)
				return
			}
			l.struck <- strike{fault, request}
		}
		if _, err := l.server.Write(l.proxy.rewrite(request)); err != nil || fault != nil && fault.kind == dropReply {
			return
		}
	}
}

func (l *link) forwardReplies(ctx context.Context) {
	var dropped *Fault
	defer func() {
		if dropped != nil {
			close(dropped.ran)
		}
		for len(l.struck) > 0 {
			close((<-l.struck).ran)
		}
	}()
	for reply := range l.proxy.carry(ctx, l.server, readChunk, &l.proxy.replyDelay) {
		for len(l.struck) > 0 {
			switch s := <-l.struck; s.kind {
			case dropReply:
				dropped = s.Fault
			case holdRequest:
				close(s.ran)
			case delayReply:
				close(s.ran)
				if !wait(ctx, s.released) {
					return
				}
			case deliverTwice:
				l.sendCopy(ctx, s.request)
				close(s.ran)
			}
		}
		if dropped == nil {
			// The client may be gone while a request of its own is still held.
			_, _ = l.client.Write(reply)
		}
	}
}

func (l *link) sendCopy(ctx context.Context, request []byte) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", l.server.RemoteAddr().String())
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = conn.Write(request)
	closeWrite(conn)
	_, _ = io.Copy(io.Discard, conn)
}

// carry yields what arrives on conn once the latency has passed and traffic
// flows. It reads ahead, so that latency does not limit throughput.
func (p *Proxy) carry(
	ctx context.Context, conn net.Conn, read func(*bufio.Reader) ([]byte, error), delay *atomic.Int64,
) iter.Seq[[]byte] {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, packetsInFlight)
	go func() {
		defer close(packets)
		reader := bufio.NewReaderSize(conn, readBufferBytes)
		for {
			data, err := read(reader)
			if err != nil {
				return
			}
			select {
			case packets <- packet{data, time.Now().Add(time.Duration(delay.Load()))}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return func(yield func([]byte) bool) {
		for packet := range packets {
			time.Sleep(time.Until(packet.due))
			if !wait(ctx, p.gate()) || !yield(packet.data) {
				return
			}
		}
		wait(ctx, p.gate()) // A black hole swallows the close too.
	}
}

func readChunk(r *bufio.Reader) ([]byte, error) {
	if _, err := r.Peek(1); err != nil {
		return nil, err
	}
	chunk := make([]byte, r.Buffered())
	_, err := io.ReadFull(r, chunk)
	return chunk, err
}

// readRequest reads what has arrived. If that is Redis commands, it reads on to
// the end of the last one, so that a fault never strikes half a command.
func readRequest(r *bufio.Reader) ([]byte, error) {
	request, err := readChunk(r)
	for parsed := 0; err == nil && parsed < len(request); {
		if size, whole := commandSize(request[parsed:]); whole {
			parsed += size
			continue
		}
		var more []byte
		more, err = readChunk(r)
		request = append(request, more...)
	}
	return request, err
}

// commandSize measures the RESP command that data starts with. Data in any other
// protocol counts as whole.
func commandSize(data []byte) (size int, whole bool) {
	// A MySQL packet's length can begin with '*' too, but a zero byte follows.
	if data[0] != '*' || bytes.IndexByte(data[:min(4, len(data))], 0) >= 0 {
		return len(data), true
	}
	header := func() (int, bool) {
		line, _, found := bytes.Cut(data[min(size, len(data)):], []byte("\r\n"))
		if !found || len(line) == 0 {
			return 0, false
		}
		size += len(line) + 2
		n, _ := strconv.Atoi(string(line[1:]))
		return n, true
	}
	args, whole := header()
	for ; whole && args > 0; args-- {
		var length int
		length, whole = header()
		size += length + 2
	}
	return size, whole && size <= len(data)
}

func closeWrite(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.CloseWrite()
	}
}

// wait reports whether signal came while ctx lived.
func wait(ctx context.Context, signal <-chan struct{}) bool {
	select {
	case <-signal:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
