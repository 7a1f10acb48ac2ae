package console

import (
	"context"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/objectdiff"
)

const (
	revisionsInAPage = 20
	mostDiffLines    = 2000
)

type diff struct {
	Lines []objectdiff.Line `json:"lines"`
	// More counts the lines that are left out at the end.
	More int `json:"more,omitempty"`
}

func diffOf(before, after []byte) (diff, error) {
	lines, err := objectdiff.Compare(before, after)
	shown := min(len(lines), mostDiffLines)
	return diff{Lines: append([]objectdiff.Line{}, lines[:shown]...), More: len(lines) - shown}, err
}

// revisionList has some of an object's revisions, the latest first.
type revisionList struct {
	Revisions []revision `json:"revisions"`
	// More is set if the server has earlier ones.
	More bool `json:"more,omitempty"`
}

type revision struct {
	history.Revision
	Diff diff `json:"diff"`
	// Whole is set if the earlier state is not at hand, so that Diff adds every line.
	Whole bool `json:"whole,omitempty"`
}

// listRevisions returns those up to the parameter upTo, or just that one if only is set.
func (x *call) listRevisions(ctx context.Context) (*revisionList, error) {
	wanted := revisionsInAPage
	if x.flag("only") {
		wanted = 1
	}
	// One more is read, as the state that the earliest has replaced.
	options := history.Options{Limit: wanted + 1, ShowSecrets: x.flag("reveal")}
	if text := x.query.Get("upTo"); text != "" {
		last, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, apierrors.NewBadRequest("upTo must be a revision")
		}
		options.Before = last + 1
	}
	client, err := history.New(x.present)
	if err != nil {
		return nil, err
	}
	page, err := client.Get(ctx, x.ref(), options)
	if err != nil {
		return nil, err
	}
	first := 0
	if len(page.Revisions) > wanted || (page.More && len(page.Revisions) > 1) {
		first = 1
	}
	list := &revisionList{Revisions: []revision{}, More: page.More || first > 0}
	for i := first; i < len(page.Revisions); i++ {
		described, err := describeRevision(page.Revisions[i], page.Revisions[:i])
		if err != nil {
			return nil, err
		}
		list.Revisions = append(list.Revisions, described)
	}
	slices.Reverse(list.Revisions)
	return list, nil
}

func describeRevision(given history.Revision, earlier []history.Revision) (described revision, err error) {
	state := given.Object
	given.Object = nil
	described.Revision = given
	switch {
	case given.Damaged:
		described.Diff, err = diffOf(nil, nil)
	case given.Operation == history.Created:
		described.Diff, err = diffOf(nil, state)
	case given.Operation == history.Deleted:
		described.Diff, err = diffOf(state, nil)
	case len(earlier) == 0 || earlier[len(earlier)-1].Damaged:
		described.Whole = true
		described.Diff, err = diffOf(nil, state)
	default:
		described.Diff, err = diffOf(earlier[len(earlier)-1].Object, state)
	}
	return described, err
}
