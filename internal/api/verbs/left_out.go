package verbs

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
)

// leftOut counts the unreadable objects that a list or a watch lacks, and names the first few.
type leftOut struct {
	names []string
	count int
}

func (l *leftOut) add(obj *storage.Object) {
	const mostNamed = 10
	l.count++
	if len(l.names) < mostNamed {
		l.names = append(l.names, strconv.Quote(obj.Path()))
	}
}

// warn tells the client of the objects, if there are any.
func (l *leftOut) warn(ctx context.Context, k *kind.Kind) {
	if l.count == 0 {
		return
	}
	text := fmt.Sprintf("damaged objects were left out: %s %s", k.GroupResource(), strings.Join(l.names, ", "))
	if unnamed := l.count - len(l.names); unnamed > 0 {
		text += fmt.Sprintf(", and %d more", unnamed)
	}
	warning.AddWarning(ctx, "", text)
}

// listDamage is what a list leaves out.
type listDamage struct {
	// illegible are the objects that the selector could not judge. They share a warning.
	illegible leftOut
	// undecodable are the first of those that matched, and then failed to encode. Each has a warning.
	undecodable []leftOut
}

func (d *listDamage) addUndecodable(obj *storage.Object) {
	const mostWarnings = 128 // more than fit in the headers
	if len(d.undecodable) < mostWarnings {
		var one leftOut
		one.add(obj)
		d.undecodable = append(d.undecodable, one)
	}
}

func (d *listDamage) warn(ctx context.Context, k *kind.Kind) {
	d.illegible.warn(ctx, k)
	for _, one := range d.undecodable {
		one.warn(ctx, k)
	}
}
