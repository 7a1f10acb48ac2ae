package shake

import (
	"maps"
	"path"
	"slices"
	"time"

	"github.com/coracle/coracle/internal/shake/admin"
	"github.com/coracle/coracle/internal/shake/proxy"
	"github.com/coracle/coracle/internal/shake/state"
)

// baseline is what the undisturbed runs have shown. It does not change: a further run makes a new one.
type baseline struct {
	runs  []*outcome
	names state.Names
	judge *state.Judge
	// written is the set of resources that the operator has changed.
	written map[string]bool
}

func newBaseline(s *scenario, runs []*outcome) *baseline {
	b := &baseline{runs: runs, written: map[string]bool{}}
	var states []state.Run
	var names [][]string
	for _, run := range runs {
		var snapshots state.Run
		for _, step := range run.steps {
			snapshots = append(snapshots, step.state)
		}
		states, names = append(states, snapshots), append(names, run.objectNames())
		maps.Copy(b.written, run.written())
	}
	b.names = state.LearnNames(names)
	b.judge = state.NewJudge(states, b.names, s.Server.ServiceRange)
	return b
}

func (b *baseline) first() *outcome { return b.runs[0] }

// outcome is the record of one run.
type outcome struct {
	began time.Time
	steps []stepRecord
	kinds admin.Kinds
	// period is the time between the reads of an operator that has no watch.
	period time.Duration
	// crashes counts the times that the operator ended by itself.
	crashes   int
	forbidden []string
	log       string
	// firedAt is when the fault happened, if it did.
	firedAt time.Time
	// problem is what went wrong, if anything did. The run ended there.
	problem *problem
	// total and own are the run's parts of [Report.RunTime] and [Report.OwnTime].
	total, own time.Duration
}

// stepRecord is what happened between a step and the next.
type stepRecord struct {
	writes []proxy.Write
	state  state.Snapshot
	// revision is that of the state.
	revision int64
	// watches counts the open ones at the end, and delivered has the resources of which the operator got events.
	watches   map[string]int
	delivered []string
	// lingered has the resource of each object that the step deleted and a finalizer held.
	// markedAt is the revision of the last such delete.
	lingered []string
	markedAt int64
	// pause is the longest time for which nothing happened before something did. took is the step's whole time.
	pause, took time.Duration
}

func (r stepRecord) changes() []proxy.Write {
	return slices.DeleteFunc(slices.Clone(r.writes), func(w proxy.Write) bool { return !w.Changed })
}

func objectOf(w proxy.Write) string { return path.Join(w.Namespace, w.Name) }

// objectNames returns those of all objects that the run has had.
func (o *outcome) objectNames() (names []string) {
	for _, step := range o.steps {
		for _, w := range step.writes {
			names = append(names, objectOf(w))
		}
		for _, objects := range step.state {
			for _, obj := range objects {
				names = append(names, obj.Path())
			}
		}
	}
	return names
}

func (o *outcome) written() map[string]bool {
	resources := map[string]bool{}
	for _, step := range o.steps {
		for _, w := range step.changes() {
			resources[w.Resource] = true
		}
	}
	return resources
}
