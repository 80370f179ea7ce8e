// Package caller makes the keys under which middleware counts its callers.
package caller

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/limit"
)

// addressPrefix keeps the keys of addresses apart from those of users.
const addressPrefix = "ip:"

// Key returns the key of a name that a stranger may have chosen, to use up an
// address's allowance or to be unusable.
func Key(name string) string {
	if strings.HasPrefix(name, addressPrefix) || engine.CheckName("the key", name, limit.MaxKeyBytes) != nil {
		return digest(name)
	}
	return name
}

// AddressKey returns the key of an address. The zero Addr stands for a Unix socket.
func AddressKey(address netip.Addr) string {
	switch {
	case address.Is4():
		return addressPrefix + address.String()
	case address.Is6():
		// One subscriber usually holds a whole /64.
		return addressPrefix + netip.PrefixFrom(address, 64).Masked().String()
	}
	return addressPrefix + "unix"
}

// OpaqueAddressKey returns the key of a text that stands in place of an address.
func OpaqueAddressKey(text string) string {
	return addressPrefix + digest(withoutPort(text))
}

func digest(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }

// ParseAddress takes an address with or without brackets and a port, and returns
// the zero Addr for anything else.
func ParseAddress(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	address := withPort.Addr()
	if err != nil {
		address, err = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	if err != nil { // some proxies put a port after IPv6 with no brackets
		address, _ = netip.ParseAddr(strings.Trim(withoutPort(text), "[]"))
	}
	return address.Unmap().WithZone("")
}

// withoutPort also removes a port that is hidden, as RFC 7239 allows.
func withoutPort(text string) string {
	colon := strings.LastIndexByte(text, ':')
	port := text[colon+1:]
	if _, err := strconv.ParseUint(port, 10, 16); colon < 0 || err != nil && !strings.HasPrefix(port, "_") {
		return text
	}
	return text[:colon]
}
