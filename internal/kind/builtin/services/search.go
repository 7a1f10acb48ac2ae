package services

import (
	"context"
	"errors"
	"math/rand/v2"
)

// pick returns a free value below size. It tries the lowest sixteenth last, as users assign those statically.
func (a *allocator) pick(ctx context.Context, size int, claimOf func(int) string) (int, error) {
	low := size / 16
	for _, band := range []searchOrder{randomOrder(low, size-low), randomOrder(0, low)} {
		if value, found, err := a.search(ctx, band, claimOf); found || err != nil {
			return value, err
		}
	}
	return 0, errors.New("range is full")
}

// search asks about values in batches that double in size. So an empty band costs one question,
// and the batch that ends the search has few free values, which are the ones that cost a query.
func (a *allocator) search(ctx context.Context, band searchOrder, claimOf func(int) string) (int, bool, error) {
	const largestBatch = 256
	for done, batch := 0, 1; done < band.count; done, batch = done+batch, min(2*batch, largestBatch) {
		if err := ctx.Err(); err != nil {
			return 0, false, err
		}
		var values []int
		var claims []string
		for step := done; step < min(done+batch, band.count); step++ {
			value := band.at(step)
			if claim := claimOf(value); !a.chosen[claim] {
				values, claims = append(values, value), append(claims, claim)
			}
		}
		if len(claims) == 0 {
			continue
		}
		holders, err := a.env.Claimants(ctx, claims...)
		if err != nil {
			return 0, false, err
		}
		for i, claim := range claims {
			if _, claimed := holders[claim]; !claimed || a.held[claim] {
				a.chosen[claim] = true
				return values[i], true, nil
			}
		}
	}
	return 0, false, nil
}

// searchOrder is a permutation of consecutive values, from a random start with a random stride. With a
// stride of one, the taken values would gather in long runs, which every search would have to cross.
type searchOrder struct{ first, count, start, stride int }

func randomOrder(first, count int) searchOrder {
	order := searchOrder{first: first, count: count}
	if count == 0 {
		return order
	}
	order.start, order.stride = rand.IntN(count), 1+rand.IntN(count)
	// Only a stride that shares no factor with the count visits every value.
	for greatestCommonDivisor(order.stride, count) != 1 {
		order.stride++
	}
	return order
}

func (o searchOrder) at(step int) int {
	return o.first + int((int64(o.start)+int64(step)*int64(o.stride))%int64(o.count))
}

func greatestCommonDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
