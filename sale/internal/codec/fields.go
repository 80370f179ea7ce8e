package codec

import (
	"strconv"
	"strings"
)

// The fields of a shard's hash that Go names. docs/formats.md lists them all.
const (
	FieldRules   = "\trules"
	FieldHead    = "\thead"
	FieldCatalog = "\tcatalog"
	FieldSpec    = "\tspec"
	FieldArchive = "\tarchive"
	// FieldUnfinished is a Spec of all that Applies in parts may have listed or limited, until one of them ends.
	FieldUnfinished = "\tunfinished"

	PrefixItem      = "\x01"
	PrefixCoverage  = "\x02"
	PrefixBalances  = "\tb:"
	PrefixUsage     = "\tu:"
	PrefixOrderList = "\tp:"
	PrefixTransfers = "\tt:"
	PrefixLimit     = "\tn:"
	PrefixZone      = "\tz:"
	PrefixRestock   = "\tr:"
	PrefixGrant     = "\tg:"
	PrefixRefund    = "\tf:"

	// The patterns with which HSCAN finds orders and items.
	OrderPattern = "[^\t\x01\x02]*"
	ItemPattern  = PrefixItem + "*"
)

// OrderField is the field of an order that is not its buyer's first, and the name by which any order retires.
func OrderField(buyer, id string) string { return buyer + "\t" + id }

// IsOrderField reports whether a field holds an order. Stockade's own start with a control character.
func IsOrderField(field string) bool { return field != "" && field[0] >= ' ' }

// BuyerOf returns the buyer in an order's field.
func BuyerOf(field string) string {
	buyer, _, _ := strings.Cut(field, "\t")
	return buyer
}

// ChangeField holds a change to the catalog that some shard may lack.
func ChangeField(version int64) string { return "\tc:" + strconv.FormatInt(version, 10) }

// Prefixed returns the fields of some names.
func Prefixed(prefix string, names []string) []string {
	fields := make([]string, len(names))
	for i, name := range names {
		fields[i] = prefix + name
	}
	return fields
}

// DecodeOrderList reads a buyer's list of later orders: see lua/model/order_list.lua.
func DecodeOrderList(record string) (fullPages int, newest []string, err error) {
	if record == "" {
		return 0, nil, nil
	}
	r := reader{rest: record}
	fullPages = int(r.unsigned(3))
	return fullPages, DecodeOrderListPage(r.rest), r.err()
}

// DecodeOrderListPage reads the ids of a full page of that list.
func DecodeOrderListPage(page string) []string {
	return strings.FieldsFunc(page, func(r rune) bool { return r == '\t' })
}

// OrderListPageField holds a full page of that list, counted from 1.
func OrderListPageField(buyer string, page int) string {
	return PrefixOrderList + buyer + "\t" + strconv.Itoa(page)
}
