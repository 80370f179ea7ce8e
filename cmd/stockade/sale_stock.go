package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

// idOrNew returns the id that a flag gives, or a new one.
func idOrNew(given *string, kind string) string {
	if given != nil {
		return *given
	}
	return kind + "-" + strings.ToLower(rand.Text()[:16])
}

// repeatWith adds to an unknown outcome the flag that makes a second try safe.
func repeatWith(flag, id string, err error) error {
	if errors.Is(err, stockade.ErrOutcomeUnknown) {
		return fmt.Errorf("%w; to settle it, repeat the command with %s %s", err, flag, terminalText(id))
	}
	return err
}

type saleRestockCmd struct {
	saleTarget
	SKU      string  `arg:"" name:"sku" help:"The item."`
	Quantity int64   `arg:"" help:"How many units to add, or with --remove to take away."`
	Remove   bool    `help:"Take available units off sale."`
	ID       *string `placeholder:"TEXT" help:"Makes the restock safe to repeat. Default: a new one, which is printed."`
}

func (c *saleRestockCmd) Run(ctx context.Context, a *app) error {
	restock := sale.Restock{ID: idOrNew(c.ID, "restock"), SKU: c.SKU, Quantity: c.Quantity}
	if c.Remove {
		if c.Quantity < 0 {
			return engine.Invalidf("with --remove the quantity must be positive")
		}
		restock.Quantity = -restock.Quantity
	}
	sales, err := c.open(ctx, a, writing)
	if err != nil {
		return err
	}
	result, err := sales.Restock(ctx, c.Sale, restock)
	if err != nil {
		return repeatWith("--id", restock.ID, err)
	}
	return a.print(struct {
		sale.Restock
		sale.Restocked
	}{restock, result}, func(w io.Writer) {
		done := fmt.Sprintf("%+d", restock.Quantity)
		if result.Replayed {
			done += " was already applied"
		}
		fmt.Fprintf(w, "The stock of %q is %d (%s, id %s).\n", c.SKU, result.Stock, done, terminalText(restock.ID))
	})
}

type saleCountCmd struct {
	saleTarget
	SKU    string  `arg:"" name:"sku" help:"The item."`
	OnHand int64   `arg:"" help:"The units in the warehouse: those available and those held."`
	ID     *string `placeholder:"TEXT" help:"Makes the count safe to repeat. Default: a new one, which is printed."`
}

func (c *saleCountCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a, writing)
	if err != nil {
		return err
	}
	id := idOrNew(c.ID, "count")
	counted, err := sales.Count(ctx, c.Sale, sale.Count{ID: id, SKU: c.SKU, OnHand: c.OnHand})
	if err != nil {
		return repeatWith("--id", id, err)
	}
	return a.print(struct {
		ID string `json:"id"`
		sale.Counted
	}{id, counted}, func(w io.Writer) {
		done := "Counted"
		if counted.Replayed {
			done = "Already counted"
		}
		fmt.Fprintf(w, "%s %d on hand (id %s).\n\n", done, c.OnHand, terminalText(id))
		printItems(w, []sale.Item{counted.Item})
	})
}
