package verbs

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/expression"
	"github.com/coracle/coracle/internal/storage"
)

// condition applies a request's expression. A nil condition holds for every object.
type condition struct {
	filter *expression.Filter
	// meter is nil while a watch follows changes, which it does without end.
	meter *queryMeter
	// failures counts the objects on which the expression has failed, and firstFailure describes one.
	failures     int64
	firstFailure string
}

// holds is false of an object on which the expression fails, as it does for a missing field.
func (c *condition) holds(ctx context.Context, k *kind.Kind, obj *storage.Object) (bool, error) {
	if c == nil {
		return true, nil
	}
	data, err := JSONOf(ctx, k, obj)
	if err != nil {
		return false, err
	}
	verdict, err := c.filter.Judge(ctx, data)
	switch {
	case errors.Is(err, expression.ErrFilterCost):
		return false, apierrors.NewBadRequest(fmt.Sprintf("where: %v on %q; simplify it", err, obj.Path()))
	case err != nil:
		return false, blame(ctx, k, obj, err)
	case verdict.Failure != nil && c.failures == 0:
		c.failures, c.firstFailure = 1, fmt.Sprintf("%q: %.200v", obj.Path(), verdict.Failure)
	case verdict.Failure != nil:
		c.failures++
	}
	return verdict.Matches, c.meter.chargeExpression(verdict.Cost)
}

// warn tells the client of failures, as a misspelt field would otherwise look like an empty result.
func (c *condition) warn(ctx context.Context) {
	if c != nil && c.failures > 0 {
		warning.AddWarning(ctx, "", fmt.Sprintf(
			"the expression failed on %d of the objects read, which count as not matching; has() tests for a field; first on %s",
			c.failures, c.firstFailure))
	}
}

// startMeter puts the initial events of a watch under the cost limit of a query. It returns nil for a nil condition.
func (c *condition) startMeter(limit int64) *queryMeter {
	if c == nil {
		return nil
	}
	c.meter = &queryMeter{limit: limit}
	return c.meter
}

func (c *condition) stopMeter() {
	if c != nil {
		c.meter = nil
	}
}

// queryMeter holds a query to its cost limit. An object that is read costs one unit for each bytesPerUnit
// begun, and the expression one for each stepsPerUnit of CEL's cost. A nil meter has no limit.
type queryMeter struct {
	limit, reads int64
	steps        uint64
}

const bytesPerUnit, stepsPerUnit = 4 << 10, 100

func (m *queryMeter) cost() int64 { return m.reads + int64(m.steps/stepsPerUnit) }

func (m *queryMeter) chargeRead(obj *storage.Object) error {
	if m == nil {
		return nil
	}
	m.reads += 1 + int64(len(obj.Value)/bytesPerUnit)
	return m.check()
}

func (m *queryMeter) chargeExpression(steps uint64) error {
	if m == nil {
		return nil
	}
	m.steps += steps
	return m.check()
}

func (m *queryMeter) check() error {
	if m.cost() <= m.limit {
		return nil
	}
	return apierrors.NewBadRequest(fmt.Sprintf("the query is over the server's cost limit of %d; "+
		"narrow it to a namespace, or index a field that it filters or sorts by, with the CRD's annotation %s",
		m.limit, fieldpath.IndexAnnotation))
}
