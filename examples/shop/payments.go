package main

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"strconv"

	"github.com/stockade-go/stockade/sale"
)

// fromProvider admits the payment provider. It repeats a notice until it gets a 200, so any may come twice, or late.
func (s *shop) fromProvider(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Webhook-Secret")), s.webhookSecret) != 1 {
			http.Error(w, "wrong secret", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func (s *shop) payment(w http.ResponseWriter, r *http.Request) {
	payment := sale.Payment{Buyer: r.FormValue("buyer"), ID: r.FormValue("cart"), PaymentID: r.FormValue("payment")}
	var order sale.Order
	var err error
	switch r.FormValue("status") {
	case "paid":
		order, err = s.sales.ConfirmPayment(r.Context(), catalog.Name, payment)
	case "failed":
		order, err = s.sales.Cancel(r.Context(), catalog.Name, payment.Buyer, payment.ID)
	default:
		http.Error(w, "the status must be paid or failed", http.StatusBadRequest)
		return
	}
	switch {
	case errors.Is(err, sale.ErrRefundDue), errors.Is(err, sale.ErrCancelled), errors.Is(err, sale.ErrAlreadyPaid):
		// The money came after the goods had gone, or a second time. Ask the provider to return it here.
		answer(w, "return the payment", nil)
	case errors.Is(err, sale.ErrWrongState):
		// The notice of a failed attempt came after the payment that worked.
		answer(w, "already paid", nil)
	default:
		answer(w, string(order.State), err)
	}
}

// topUp uses the payment's id as the grant's, so a repeated notice adds nothing.
func (s *shop) topUp(w http.ResponseWriter, r *http.Request) {
	cents, err := strconv.ParseInt(r.FormValue("amount"), 10, 64)
	if err != nil || cents <= 0 {
		http.Error(w, "the amount must be a number of cents", http.StatusBadRequest)
		return
	}
	granted, err := s.sales.Grant(r.Context(), catalog.Name, sale.Grant{Buyer: r.FormValue("buyer"), ID: r.FormValue("payment"), Balance: wallet, Amount: cents})
	answer(w, strconv.FormatInt(granted.Amount, 10)+" in the wallet", err)
}
