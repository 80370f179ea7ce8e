// Package loopback tells addresses on this machine from others.
package loopback

import (
	"net/netip"
	"net/url"
	"strings"
)

// Is reports whether a host, with or without a port, is localhost or a loopback
// address. It judges the text alone, and looks no name up.
func Is(hostPort string) bool {
	if strings.HasPrefix(hostPort, "127.0.0.1:") {
		return true
	}
	host := (&url.URL{Host: hostPort}).Hostname()
	if strings.EqualFold(host, "localhost") {
		return true
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
}
