package sale

import "sync/atomic"

// A request's weight is its share of a batch, in lines of an order. A full batch keeps Redis busy for about a millisecond.

// smallCart is the weight of a change to an order, unless recent carts were larger.
const smallCart = 3

// cartSizes is a moving average of the lines of recent orders. A confirm or a cancel
// is weighed by it, since its own order's size is not known before Redis has read that.
type cartSizes struct{ aboveSmall atomic.Int64 }

func (c *cartSizes) usual() int { return smallCart + int(c.aboveSmall.Load()) }

// note writes nothing while carts stay small, so that callers do not contend.
func (c *cartSizes) note(lines int) {
	const memory = 8
	before := c.usual()
	if after := max(((memory-1)*before+lines)/memory, smallCart); after != before {
		c.aboveSmall.Store(int64(after - smallCart))
	}
}
