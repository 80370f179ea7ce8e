package engine

import "context"

// Operation is a feature's whole call, as Config.OnOperation sees it. Without that hook it costs a comparison.
type Operation struct{ done func(error) }

// Begin starts an operation, and returns the context for its work.
func (e *Engine) Begin(ctx context.Context, name, subject string) (context.Context, Operation) {
	if e.config.OnOperation == nil {
		return ctx, Operation{}
	}
	ctx, done := e.config.OnOperation(ctx, name, subject)
	return ctx, Operation{done}
}

// End takes a pointer so that it can be deferred.
func (o Operation) End(err *error) {
	if o.done != nil {
		o.done(*err)
	}
}
