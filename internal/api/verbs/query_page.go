package verbs

import (
	"container/heap"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/storage"
)

// ranked is an object that matches a query.
type ranked struct {
	// position is the key of the sort field's value, if there is a sort field, and then the path.
	position string
	object   *storage.Object
	size     int
}

// sortedPage keeps the first of the objects that it is offered, in any order. It holds at most its limit of them, and
// at most listHoldBytes, so the memory of a sort does not grow with the collection.
type sortedPage struct {
	reverse bool
	// limit is 0 if only the bytes are bounded.
	limit int64
	// after is the position of the previous page's last object. cutoff is that of the first object which
	// had no room, and so is empty if the page is the last.
	after, cutoff string
	// kept is a heap with the last object on top.
	kept  []ranked
	bytes int
}

func (p *sortedPage) compare(a, b string) int {
	if p.reverse {
		return strings.Compare(b, a)
	}
	return strings.Compare(a, b)
}

// wants reports whether an object at a position may belong to the page.
func (p *sortedPage) wants(position string) bool {
	return (p.after == "" || p.compare(position, p.after) > 0) && (p.cutoff == "" || p.compare(position, p.cutoff) < 0)
}

// endsBefore reports whether the page wants no position that has a given start, nor any later one.
func (p *sortedPage) endsBefore(start string) bool {
	return p.cutoff != "" && p.compare(start, p.cutoff[:min(len(start), len(p.cutoff))]) > 0
}

// add takes an object that the page wants. The page always has room for one.
func (p *sortedPage) add(obj ranked) {
	heap.Push(p, obj)
	p.bytes += obj.size
	for len(p.kept) > 1 && (p.bytes > listHoldBytes || (p.limit > 0 && int64(len(p.kept)) > p.limit)) {
		last := heap.Pop(p).(ranked)
		p.cutoff, p.bytes = last.position, p.bytes-last.size
	}
}

// sorted returns the page's objects in order. Nothing may be added afterwards.
func (p *sortedPage) sorted() []ranked {
	slices.SortFunc(p.kept, func(a, b ranked) int { return p.compare(a.position, b.position) })
	return p.kept
}

func (p *sortedPage) Len() int { return len(p.kept) }
func (p *sortedPage) Less(i, j int) bool {
	return p.compare(p.kept[i].position, p.kept[j].position) > 0
}
func (p *sortedPage) Swap(i, j int) { p.kept[i], p.kept[j] = p.kept[j], p.kept[i] }
func (p *sortedPage) Push(obj any)  { p.kept = append(p.kept, obj.(ranked)) }

func (p *sortedPage) Pop() any {
	end := len(p.kept) - 1
	last := p.kept[end]
	p.kept = slices.Delete(p.kept, end, end+1)
	return last
}
