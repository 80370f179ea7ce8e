package testproc

import (
	"math/rand/v2"
	"net"
	"strconv"
)

const (
	// Ports lie below the ephemeral range, so no outgoing connection takes one
	// while its server is down.
	firstPort = 10_000
	portCount = 10_000
	// Redis Cluster also listens this far above its port.
	clusterBusOffset = 10_000
)

// ReservePort returns a free loopback TCP port that no other process using this
// package will take until tb is cleaned up. The reservation is a UDP socket of
// the same number, which the kernel releases however this process ends.
func ReservePort(tb TB) int {
	tb.Helper()
	for range 1000 {
		port := firstPort + rand.IntN(portCount)
		reservation, err := net.ListenPacket("udp", Addr(port))
		if err != nil {
			continue
		}
		if isFree(port) && isFree(port+clusterBusOffset) {
			tb.Cleanup(func() { _ = reservation.Close() })
			return port
		}
		_ = reservation.Close()
	}
	tb.Fatalf("no free loopback port from %d to %d", firstPort, firstPort+portCount-1)
	return 0
}

// Addr returns the loopback address with this port.
func Addr(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// isFree dials, because a trial listener could live on in a child that another
// goroutine is forking, and keep the port from its server.
func isFree(port int) bool {
	conn, err := net.Dial("tcp", Addr(port))
	if err == nil {
		_ = conn.Close()
	}
	return err != nil
}
