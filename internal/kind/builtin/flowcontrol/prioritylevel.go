package flowcontrol

import (
	"context"
	"fmt"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/util/shufflesharding"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type (
	level   = flowcontrolv1.PriorityLevelConfiguration
	queuing = flowcontrolv1.QueuingConfiguration
)

func describeLevel(define.Environment) define.Behavior[level] {
	return define.Behavior[level]{
		Generation:    true,
		Defaults:      defaultLevel,
		Validate:      validateLevel,
		PrepareStatus: func(l, old *level) { define.KeepMetadata(&l.ObjectMeta, &old.ObjectMeta) },
		StatusIgnores: []string{"metadata"},
		ValidateStatus: func(_ context.Context, check *define.Checker, l, _ *level) {
			typeOf := func(c flowcontrolv1.PriorityLevelConfigurationCondition) string { return string(c.Type) }
			validateConditionTypes(check, l.Status.Conditions, typeOf)
		},
		Columns: define.WithNameAndAge(
			define.TextColumn("Type", func(l *level) string { return string(l.Spec.Type) }),
			numberColumn("NominalConcurrencyShares", func(l *level) *int32 {
				if l.Spec.Limited == nil {
					return nil
				}
				return l.Spec.Limited.NominalConcurrencyShares
			}),
			queuingColumn("Queues", func(q *queuing) *int32 { return &q.Queues }),
			queuingColumn("HandSize", func(q *queuing) *int32 { return &q.HandSize }),
			queuingColumn("QueueLengthLimit", func(q *queuing) *int32 { return &q.QueueLengthLimit }),
		),
	}
}

// numberColumn is declared as text, since a level may lack the number.
func numberColumn(name string, numberOf func(*level) *int32) define.Column[level] {
	column := define.TextColumn[level](name, nil)
	column.Cell = func(l *level) any {
		if number := numberOf(l); number != nil {
			return int64(*number)
		}
		return define.None
	}
	return column
}

func queuingColumn(name string, numberOf func(*queuing) *int32) define.Column[level] {
	return numberColumn(name, func(l *level) *int32 {
		if l.Spec.Limited == nil || l.Spec.Limited.LimitResponse.Queuing == nil {
			return nil
		}
		return numberOf(l.Spec.Limited.LimitResponse.Queuing)
	})
}

func defaultLevel(l *level) {
	if exempt := l.Spec.Exempt; exempt != nil {
		define.OrNew(&exempt.NominalConcurrencyShares, 0)
		define.OrNew(&exempt.LendablePercent, 0)
	}
	limited := l.Spec.Limited
	if limited == nil {
		return
	}
	define.OrNew(&limited.NominalConcurrencyShares, 30)
	define.OrNew(&limited.LendablePercent, 0)
	if q := limited.LimitResponse.Queuing; q != nil {
		define.OrDefault(&q.Queues, 64)
		define.OrDefault(&q.HandSize, 8)
		define.OrDefault(&q.QueueLengthLimit, 50)
	}
}

func validateLevel(_ context.Context, check *define.Checker, l, _ *level) {
	check, spec := check.At("spec"), &l.Spec
	isExempt := spec.Type == flowcontrolv1.PriorityLevelEnablementExempt
	if isExempt != (l.Name == flowcontrolv1.PriorityLevelConfigurationNameExempt) {
		check.At("type").Invalid(spec.Type, "must be 'Exempt' for the level named 'exempt', and for no other")
	}
	switch spec.Type {
	case flowcontrolv1.PriorityLevelEnablementExempt:
		if spec.Limited != nil {
			check.At("limited").Forbidden("may only be set when `type` is 'Limited'")
		}
		if spec.Exempt != nil {
			validateShares(check.At("exempt"), spec.Exempt.NominalConcurrencyShares, spec.Exempt.LendablePercent)
		}
	case flowcontrolv1.PriorityLevelEnablementLimited:
		if spec.Exempt != nil {
			check.At("exempt").Forbidden("may only be set when `type` is 'Exempt'")
		}
		validateLimited(check.At("limited"), spec.Limited)
	default:
		define.OneOf(check.At("type"), spec.Type,
			flowcontrolv1.PriorityLevelEnablementExempt, flowcontrolv1.PriorityLevelEnablementLimited)
	}
	validateMandatoryLevel(check, l)
}

func validateShares(check *define.Checker, shares, lendablePercent *int32) {
	define.NonNegative(check.At("nominalConcurrencyShares"), shares)
	check.At("lendablePercent").Invalid(*lendablePercent, validation.IsInRange(int(*lendablePercent), 0, 100)...)
}

func validateLimited(check *define.Checker, limited *flowcontrolv1.LimitedPriorityLevelConfiguration) {
	if limited == nil {
		check.Required("the type 'Limited' needs it")
		return
	}
	validateShares(check, limited.NominalConcurrencyShares, limited.LendablePercent)
	define.NonNegative(check.At("borrowingLimitPercent"), limited.BorrowingLimitPercent)
	check, response := check.At("limitResponse"), limited.LimitResponse
	define.OneOf(check.At("type"), response.Type, flowcontrolv1.LimitResponseTypeQueue,
		flowcontrolv1.LimitResponseTypeReject)
	switch {
	case response.Type == flowcontrolv1.LimitResponseTypeReject && response.Queuing != nil:
		check.At("queuing").Forbidden("may only be set when `type` is 'Queue'")
	case response.Type == flowcontrolv1.LimitResponseTypeQueue && response.Queuing == nil:
		check.At("queuing").Required("the type 'Queue' needs it")
	case response.Type == flowcontrolv1.LimitResponseTypeQueue:
		validateQueuing(check.At("queuing"), response.Queuing)
	}
}

func validateQueuing(check *define.Checker, q *queuing) {
	const maxQueues = 10_000_000
	if q.QueueLengthLimit <= 0 {
		check.At("queueLengthLimit").Invalid(q.QueueLengthLimit, "must be positive")
	}
	check.At("queues").Invalid(q.Queues, validation.IsInRange(int(q.Queues), 1, maxQueues)...)
	switch hand := check.At("handSize"); {
	case q.HandSize <= 0:
		hand.Invalid(q.HandSize, "must be positive")
	case q.HandSize > q.Queues:
		hand.Invalid(q.HandSize, "may not be greater than `queues`")
	case shufflesharding.RequiredEntropyBits(int(q.Queues), int(q.HandSize)) > shufflesharding.MaxHashBits:
		hand.Invalid(q.HandSize, fmt.Sprintf("needs more than %d bits of hash to be dealt from %d queues",
			shufflesharding.MaxHashBits, q.Queues))
	}
}
