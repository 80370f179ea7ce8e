package salefile

import (
	"time"

	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/sale"
)

var saleFields = []yamlfile.Field[sale.Spec]{
	yamlfile.Value("name", yamlfile.AsTyped[string], func(s *sale.Spec) *string { return &s.Name }).Required(),
	yamlfile.Nested[sale.Spec]("items"),
	yamlfile.Value("per_buyer", yamlfile.WholeNumber, func(s *sale.Spec) *int64 { return &s.PerBuyer }),
	yamlfile.Value("hold", yamlfile.Duration, func(s *sale.Spec) *time.Duration { return &s.Hold }),
	yamlfile.Value("starts_at", yamlfile.Instant, func(s *sale.Spec) *time.Time { return &s.StartsAt }),
	yamlfile.Value("ends_at", yamlfile.Instant, func(s *sale.Spec) *time.Time { return &s.EndsAt }),
	yamlfile.Value("durability", yamlfile.AsTyped[sale.Durability], func(s *sale.Spec) *sale.Durability { return &s.Durability }),
	yamlfile.Value("shards", yamlfile.SmallNumber, func(s *sale.Spec) *int { return &s.Shards }),
	yamlfile.Value("max_backlog", yamlfile.WholeNumber, func(s *sale.Spec) *int64 { return &s.MaxBacklog }),
	yamlfile.Value("max_hold", yamlfile.Duration, func(s *sale.Spec) *time.Duration { return &s.MaxHold }),
	yamlfile.Value("retain", yamlfile.Duration, func(s *sale.Spec) *time.Duration { return &s.Retain }),
	yamlfile.Nested[sale.Spec]("limits"),
}

var itemFields = []yamlfile.Field[sale.ItemSpec]{
	yamlfile.Value("sku", SKU, func(i *sale.ItemSpec) *string { return &i.SKU }).Required(),
	yamlfile.Value("stock", yamlfile.WholeNumber, func(i *sale.ItemSpec) *int64 { return &i.Stock }).Required(),
	yamlfile.Value("per_buyer", yamlfile.WholeNumber, func(i *sale.ItemSpec) *int64 { return &i.PerBuyer }),
	yamlfile.Value("starts_at", yamlfile.Instant, func(i *sale.ItemSpec) *time.Time { return &i.StartsAt }),
	yamlfile.Value("ends_at", yamlfile.Instant, func(i *sale.ItemSpec) *time.Time { return &i.EndsAt }),
	yamlfile.Nested[sale.ItemSpec]("uses"),
}

var useFields = []yamlfile.Field[sale.Line]{
	yamlfile.Value("sku", SKU, func(l *sale.Line) *string { return &l.SKU }).Required(),
	yamlfile.Value("quantity", yamlfile.WholeNumber, func(l *sale.Line) *int64 { return &l.Quantity }).Required(),
}

var limitFields = []yamlfile.Field[sale.Limit]{
	yamlfile.Value("name", yamlfile.AsTyped[string], func(l *sale.Limit) *string { return &l.Name }).Required(),
	yamlfile.Value("max", yamlfile.WholeNumber, func(l *sale.Limit) *int64 { return &l.Max }).Required(),
	yamlfile.Value("by", yamlfile.AsTyped[string], func(l *sale.Limit) *string { return &l.By }),
	yamlfile.Nested[sale.Limit]("skus"),
	yamlfile.Value("calendar", yamlfile.AsTyped[sale.Calendar], func(l *sale.Limit) *sale.Calendar { return &l.Calendar }),
	yamlfile.Value("zone", yamlfile.AsTyped[string], func(l *sale.Limit) *string { return &l.Zone }),
}
