// Package shoptraffic generates the checkouts of an ordinary shop from a seed:
// carts of popular and rare items, buyers who return, and wallets.
package shoptraffic

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stockade-go/stockade/sale"
)

// Wallet is the name of the balance that buyers pay from.
const Wallet = "wallet"

const (
	maxLines = 8
	// With this chance of one more line, a cart has 2.5 on average.
	anotherLineChance = 0.607
	maxQuantity       = 5
	anotherUnitChance = 0.3
	cancelChance      = 0.1
	buyersPerWallet   = 4
	// Zipf's law has the exponent 1, and rand.Zipf needs one above that.
	zipfExponent = 1.01
)

// Config sizes a shop. A field that is zero takes its default. None may be negative.
type Config struct {
	Seed   uint64
	SKUs   int // 20,000 by default
	Buyers int // 20,000 by default
}

// A Shop is a catalogue and its buyers. It is safe for concurrent use.
type Shop struct {
	seed    uint64
	skus    []string // the most popular first
	buyers  []string // those with a wallet first
	wallets int
}

// New returns the same shop for the same config.
func New(config Config) *Shop {
	random := rand.New(rand.NewPCG(config.Seed, 0))
	s := &Shop{seed: config.Seed, buyers: make([]string, cmp.Or(config.Buyers, 20_000))}
	// Shuffled, so that an item's name says nothing of its popularity.
	for _, number := range random.Perm(cmp.Or(config.SKUs, 20_000)) {
		s.skus = append(s.skus, fmt.Sprintf("sku-%06d", number))
	}
	for i := range s.buyers {
		s.buyers[i] = newUUID(random)
	}
	s.wallets = len(s.buyers) / buyersPerWallet
	return s
}

// SKUs returns the catalogue, the most popular item first. Do not change it.
func (s *Shop) SKUs() []string { return s.skus }

// WalletOwners returns the buyers who pay from their Wallet, which needs a grant first. Do not change it.
func (s *Shop) WalletOwners() []string { return s.buyers[:s.wallets] }

// Spec declares the shop as a sale, with the same stock of every item.
func (s *Shop) Spec(name string, stock int64, hold time.Duration) sale.Spec {
	spec := sale.Spec{Name: name, Hold: hold, Items: make([]sale.ItemSpec, len(s.skus))}
	for i, sku := range s.skus {
		spec.Items[i] = sale.ItemSpec{SKU: sku, Stock: stock}
	}
	return spec
}

// A Checkout is an order, and what the buyer does once it is held.
type Checkout struct {
	// Request has lines of different items in no order, and at most one debit.
	sale.Request
	// Cancels is false for a buyer who confirms.
	Cancels bool
}

// Debit returns what the checkout takes from the buyer's Wallet, or 0.
func (c Checkout) Debit() int64 {
	if len(c.Debits) == 0 {
		return 0
	}
	return c.Debits[0].Amount
}

// A Stream is an endless sequence of checkouts, for one goroutine.
type Stream struct {
	shop       *Shop
	random     *rand.Rand
	popularity *rand.Zipf
}

// Stream returns the stream with a number, from its start. The same number gives the same checkouts.
func (s *Shop) Stream(number int) *Stream {
	// The seed's stream 0 made the shop itself.
	random := rand.New(rand.NewPCG(s.seed, uint64(number)+1))
	return &Stream{shop: s, random: random, popularity: rand.NewZipf(random, zipfExponent, 1, uint64(len(s.skus)-1))}
}

// Next returns a checkout with a new id. It is the caller's to keep.
func (s *Stream) Next() Checkout {
	buyer := s.random.IntN(len(s.shop.buyers))
	lines := s.count(anotherLineChance, min(maxLines, len(s.shop.skus)))
	checkout := Checkout{
		Request: sale.Request{Buyer: s.shop.buyers[buyer], ID: newUUID(s.random), Lines: make([]sale.Line, 0, lines)},
		Cancels: s.random.Float64() < cancelChance,
	}
	var total int64
	for len(checkout.Lines) < lines {
		rank := s.popularity.Uint64()
		line := sale.Line{SKU: s.shop.skus[rank], Quantity: int64(s.count(anotherUnitChance, maxQuantity))}
		if !slices.ContainsFunc(checkout.Lines, func(other sale.Line) bool { return other.SKU == line.SKU }) {
			checkout.Lines = append(checkout.Lines, line)
			total += line.Quantity * priceInCents(rank)
		}
	}
	if buyer < s.shop.wallets {
		checkout.Debits = []sale.Amount{{Balance: Wallet, Amount: total}}
	}
	return checkout
}

// count returns 1 to most, each further one with the same chance.
func (s *Stream) count(chanceOfAnother float64, most int) int {
	n := 1
	for n < most && s.random.Float64() < chanceOfAnother {
		n++
	}
	return n
}

func priceInCents(rank uint64) int64 { return 199 + 100*int64(rank%50) }

// newUUID returns a UUID of version 4.
func newUUID(random *rand.Rand) string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:8], random.Uint64())
	binary.BigEndian.PutUint64(id[8:], random.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	text := make([]byte, 0, 37)
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10], id[10:]} {
		text = append(hex.AppendEncode(text, group), '-')
	}
	return string(text[:36])
}
