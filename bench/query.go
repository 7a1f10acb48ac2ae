package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle/internal/testbed"
)

const (
	widgetsQuery = "/coracle/v1/query" + widgetsPath
	topCount     = 50
	// The first of these is indexed, and the second has the same values.
	indexedField, plainField = "spec.max", "spec.min"
	// About one score in a hundred is above highScore.
	highScore = 99 << 32 / 100
)

// score gives each object a number of its own, in an order that has nothing to do with that of the names.
func score(i int) int64 {
	const oddMultiplier = 2654435761
	return int64(uint32(i) * oddMultiplier)
}

// createScored makes the objects from one number on, with their scores in both fields.
func (c client) createScored(from int) func(context.Context, int) error {
	return func(ctx context.Context, i int) error {
		fields := fmt.Sprintf(`"max":%d,"min":%[1]d`, score(from+i))
		return c.do(ctx, "POST", widgetsPath, strings.Replace(widget(fmt.Sprint("w", from+i)), `"max":5`, fields, 1))
	}
}

func (c client) declareIndex(ctx context.Context) error {
	annotation := `{"metadata":{"annotations":{"coracle.dev/index":".` + indexedField + `"}}}`
	return c.do(ctx, "PATCH", crdsPath+"/widgets.bench.coracle.dev", annotation)
}

// topPath asks for the objects with the highest values of a field.
func topPath(field string) string {
	return fmt.Sprintf("%s?sortBy=%s&reverse=true&limit=%d", widgetsQuery, field, topCount)
}

// filteredTopPath is topPath among the objects with a high score.
func filteredTopPath(field string) string {
	return topPath(field) + "&where=" + url.QueryEscape(fmt.Sprintf("object.%s > %d", field, highScore))
}

// untilIndexed waits for the index to be whole, and to have caught up with the writes.
func (c client) untilIndexed(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	// A query reads each object that the index has yet to take in, so one that reads few shows that there are few.
	probe := topPath(indexedField) + "&explain=true"
	for {
		plan, err := c.field(ctx, probe, "plan")
		if err != nil || (gjson.Get(plan, "method").Str == "index" && gjson.Get(plan, "examined").Int() <= 2*topCount) {
			return err
		}
		time.Sleep(time.Second)
	}
}

// checkTop fails unless some names are those of the highest scores among count objects, in order.
func checkTop(names []string, count int, above int64) error {
	var numbers []int
	for i := range count {
		if score(i) > above {
			numbers = append(numbers, i)
		}
	}
	slices.SortFunc(numbers, func(a, b int) int { return cmp.Compare(score(b), score(a)) })
	var want []string
	for _, i := range numbers[:min(len(numbers), topCount)] {
		want = append(want, fmt.Sprint("w", i))
	}
	if !slices.Equal(names, want) {
		return fmt.Errorf("the top objects are %v, and should be %v", names, want)
	}
	return nil
}

// timeQuery checks a query's answer, and then returns its median time.
func timeQuery(m *meter, c client, name, path string, calls int, check func(names []string) error) figure {
	m.once("", func() error {
		list, err := c.field(m.ctx, path, "items.#.metadata.name")
		if err != nil {
			return err
		}
		var names []string
		for _, each := range gjson.Parse(list).Array() {
			names = append(names, each.Str)
		}
		return check(names)
	})
	return m.latency(name, calls, c.getter(path))
}

// queryGrowth compares the top 50 by an indexed field among s.objects with the same among a hundred times as many.
func queryGrowth(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	return s.withWidgets(ctx, start, dir, func(m *meter, server *testbed.Server, c client) {
		m.once("", func() error { return c.declareIndex(ctx) })
		made := 0
		for _, total := range []int{s.objects, 100 * s.objects} {
			m.calls(s.clients, total-made, c.createScored(made))
			made = total
			m.once("", func() error { return c.untilIndexed(ctx) })
			name := fmt.Sprintf("The top %d by an indexed field, among %d", topCount, total)
			m.add(timeQuery(m, c, name, topPath(indexedField), 1000, func(names []string) error { return checkTop(names, total, -1) }))
		}
		m.add(times("The second, over the first", m.figures[1], m.figures[0]))
		m.add(m.latency(fmt.Sprintf("The same without an index, among %d", made), 1, c.getter(topPath(plainField))))
		m.add(m.peakMemory("Peak memory by then", server))
	})
}

// queryAgainstList compares a query with what a client of kube-apiserver has to do: list, filter and sort.
func queryAgainstList(ctx context.Context, s settings, dir string) (ours, theirs []figure, err error) {
	count := 10 * s.objects
	name := fmt.Sprintf("Filter %d and take the top %d", count, topCount)
	check := func(names []string) error { return checkTop(names, count, highScore) }
	ours, err = s.withWidgets(ctx, s.coracle(), dir, func(m *meter, _ *testbed.Server, c client) {
		m.once("", func() error { return c.declareIndex(ctx) })
		m.calls(s.clients, count, c.createScored(0))
		m.once("", func() error { return c.untilIndexed(ctx) })
		m.add(timeQuery(m, c, name+", with an index", filteredTopPath(indexedField), 200, check),
			timeQuery(m, c, name+", without one", filteredTopPath(plainField), 5, check))
	})
	if err != nil {
		return nil, nil, err
	}
	theirs, err = s.withWidgets(ctx, s.rival(), dir, func(m *meter, _ *testbed.Server, c client) {
		m.calls(s.clients, count, c.createScored(0))
		var names []string
		listed := m.latency(name, 5, func(ctx context.Context, _ int) (err error) {
			names, err = c.listAndFilter(ctx)
			return err
		})
		m.once("", func() error { return check(names) })
		m.add(listed, listed)
	})
	return ours, theirs, err
}

// listAndFilter returns the names of the top objects with a high score. It decodes only the two fields that it needs.
func (c client) listAndFilter(ctx context.Context) (names []string, err error) {
	var list strings.Builder
	err = c.read(ctx, "GET", widgetsPath, "", func(answer io.Reader) error {
		_, err := io.Copy(&list, answer)
		return err
	})
	scores := map[string]int64{}
	for _, object := range gjson.Get(list.String(), "items").ForEach {
		if value := object.Get(indexedField).Int(); value > highScore {
			name := object.Get("metadata.name").Str
			names, scores[name] = append(names, name), value
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(scores[b], scores[a]) })
	return names[:min(len(names), topCount)], err
}
