package main

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

// checkout holds everything in the cart, wallet money included, until the rest is paid.
func (s *shop) checkout(w http.ResponseWriter, r *http.Request) {
	request, due, err := readCart(r)
	if err != nil {
		answer(w, "", err)
		return
	}
	order, err := s.sales.Order(r.Context(), catalog.Name, request)
	if err == nil && due == 0 {
		order, err = s.sales.Confirm(r.Context(), catalog.Name, request.Buyer, request.ID)
	}
	answer(w, fmt.Sprintf("%s, %d to pay", order.State, due), err)
}

// readCart returns the order for a cart, and the cents that are left to pay.
func readCart(r *http.Request) (request sale.Request, due int64, err error) {
	// The cart's id is the order's, so a second click orders nothing more.
	request = sale.Request{Buyer: buyerOf(r), ID: r.FormValue("cart")}
	for _, sku := range r.Form["sku"] {
		request.Lines = append(request.Lines, sale.Line{SKU: sku, Quantity: 1})
		due += prices[sku]
	}
	fromWallet, err := strconv.ParseInt(cmp.Or(r.FormValue("wallet"), "0"), 10, 64)
	switch {
	case err != nil || fromWallet < 0:
		return request, 0, fmt.Errorf("%w: wallet must be a number of cents", stockade.ErrInvalid)
	case fromWallet > due:
		return request, 0, fmt.Errorf("%w: the coupon and the wallet money are worth more than the goods", stockade.ErrInvalid)
	case fromWallet > 0:
		request.Debits = []sale.Amount{{Balance: wallet, Amount: fromWallet}}
	}
	due -= fromWallet
	// Meta comes back in the order, its events and the ledger's tables.
	request.Meta = fmt.Appendf(nil, `{"due":%d}`, due)
	return request, due, nil
}
