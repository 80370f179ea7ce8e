package httplimit

import (
	"cmp"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/realclientip/realclientip-go"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/limit/internal/caller"
)

// addressFinder turns a request into the key of its client's address.
type addressFinder struct {
	proxies    []net.IPNet
	trustsUnix bool
	header     string

	logger              *slog.Logger
	missing, unreadable throttle
}

func newAddressFinder(trusted []string, header string, logger *slog.Logger) (*addressFinder, error) {
	if len(trusted) == 0 && header != "" {
		return nil, engine.Invalidf("ForwardedHeader needs TrustedProxies, or any client could choose its address")
	}
	ranges := slices.DeleteFunc(slices.Clone(trusted), func(proxy string) bool { return proxy == "unix" })
	proxies, err := realclientip.AddressesAndRangesToIPNets(ranges...)
	if err != nil {
		return nil, engine.Invalidf("TrustedProxies: %w", err)
	}
	header = http.CanonicalHeaderKey(cmp.Or(header, "X-Forwarded-For"))
	return &addressFinder{proxies: proxies, trustsUnix: len(ranges) < len(trusted), header: header, logger: logger}, nil
}

// find walks back from the peer through the proxies' entries, to the first that
// is not a trusted proxy. Anything before that one is of the client's choosing.
func (f *addressFinder) find(r *http.Request) string {
	address := caller.ParseAddress(r.RemoteAddr)
	if !f.trusts(address) {
		return caller.AddressKey(address)
	}
	entries := f.entries(r.Header)
	if len(entries) == 0 && f.missing.allows(time.Hour) { // health checks have none, so this is rare
		f.logger.WarnContext(r.Context(), "a trusted proxy forwarded no address, so the request counts as the proxy's own", "header", f.header, "proxy", r.RemoteAddr)
	}
	for _, entry := range slices.Backward(entries) {
		if address = caller.ParseAddress(entry); !address.IsValid() {
			if f.unreadable.allows(time.Minute) {
				f.logger.WarnContext(r.Context(), "a forwarded address is not an IP address, so requests count by its text", "header", f.header, "text", entry[:min(len(entry), 100)])
			}
			return caller.OpaqueAddressKey(entry)
		}
		if !f.trusts(address) {
			break
		}
	}
	return caller.AddressKey(address)
}

// entries returns the forwarded addresses as they were written, the nearest last.
func (f *addressFinder) entries(header http.Header) (entries []string) {
	for entry := range strings.SplitSeq(strings.Join(header[f.header], ","), ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		if f.header == "Forwarded" {
			entry = forwardedFor(entry)
		}
		entries = append(entries, entry)
	}
	if f.header != "Forwarded" && f.header != "X-Forwarded-For" {
		return entries[max(len(entries)-1, 0):] // a single address, which the nearest proxy set
	}
	return entries
}

// forwardedFor returns the client of one element of RFC 7239's header.
func forwardedFor(element string) string {
	for pair := range strings.SplitSeq(element, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			return strings.Trim(value, `"`)
		}
	}
	return "unknown"
}

func (f *addressFinder) trusts(peer netip.Addr) bool {
	if !peer.IsValid() {
		return f.trustsUnix
	}
	return slices.ContainsFunc(f.proxies, func(proxy net.IPNet) bool { return proxy.Contains(peer.AsSlice()) })
}
