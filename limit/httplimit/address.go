package httplimit

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"slices"

	"github.com/realclientip/realclientip-go"

	"github.com/stockade-go/stockade/internal/engine"
)

// addressPrefix keeps the keys of addresses apart from those of users.
const addressPrefix = "ip:"

// addressFinder turns a request into the key of its client's address.
type addressFinder struct {
	proxies    []net.IPNet
	trustsUnix bool
	forwarded  realclientip.Strategy
}

func newAddressFinder(trusted []string, header string) (addressFinder, error) {
	if len(trusted) == 0 && header != "" {
		return addressFinder{}, engine.Invalidf("ForwardedHeader needs TrustedProxies, or any client could choose its address")
	}
	ranges := slices.DeleteFunc(slices.Clone(trusted), func(proxy string) bool { return proxy == "unix" })
	proxies, err := realclientip.AddressesAndRangesToIPNets(ranges...)
	if err != nil {
		return addressFinder{}, engine.Invalidf("TrustedProxies: %w", err)
	}
	finder := addressFinder{proxies: proxies, trustsUnix: len(ranges) < len(trusted)}
	switch header = http.CanonicalHeaderKey(cmp.Or(header, "X-Forwarded-For")); header {
	case "X-Forwarded-For", "Forwarded":
		finder.forwarded, err = realclientip.NewRightmostTrustedRangeStrategy(header, proxies)
	default:
		finder.forwarded, err = realclientip.NewSingleIPHeaderStrategy(header)
	}
	if err != nil {
		return addressFinder{}, engine.Invalidf("ForwardedHeader: %w", err)
	}
	return finder, nil
}

func (f *addressFinder) find(r *http.Request) string {
	address := parseAddress(r.RemoteAddr)
	if f.trusts(address) {
		if client := parseAddress(f.forwarded.ClientIP(r.Header, r.RemoteAddr)); client.IsValid() {
			address = client
		}
	}
	switch {
	case address.Is4():
		return addressPrefix + address.String()
	case address.Is6():
		// One subscriber usually holds a whole /64.
		return addressPrefix + netip.PrefixFrom(address, 64).Masked().String()
	}
	return addressPrefix + "unix"
}

func (f *addressFinder) trusts(peer netip.Addr) bool {
	if !peer.IsValid() {
		return f.trustsUnix
	}
	return slices.ContainsFunc(f.proxies, func(proxy net.IPNet) bool { return proxy.Contains(peer.AsSlice()) })
}

// parseAddress takes an address with or without a port, and returns the zero Addr for anything else.
func parseAddress(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	address := withPort.Addr()
	if err != nil {
		address, _ = netip.ParseAddr(text)
	}
	return address.Unmap().WithZone("")
}
