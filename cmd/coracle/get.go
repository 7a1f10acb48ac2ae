package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/moment"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/query"
)

// getRun is one run of coracle get.
type getRun struct {
	command    *cobra.Command
	connection connectionFlags
	client     *query.Client
	query      query.Query
	// where has each use of --where, all of which must hold.
	where []string
	at    moment.Moment
	// format is the value of -o, and empty for columns.
	format string

	allNamespaces, noHeaders bool
	count, watch, explain    bool
	// plans has those of the requests so far. Pages that were answered in the same way share one.
	plans []query.Plan
}

func getCommand() *cobra.Command {
	r := &getRun{}
	r.command = &cobra.Command{
		Use: "get TYPE", Short: "Filter, sort, count or watch objects by any field, on the server",
		Example: `  coracle get boats --where 'object.spec.seats > 1' --sort-by .spec.seats --reverse --limit 10
  coracle get pods -A --where 'object.spec.containers.exists(c, c.image.endsWith(":latest"))' --count
  coracle get boats --where 'object.spec.hull == "canvas"' --watch`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := r.check(args); err != nil {
				return err
			}
			ctx, stop := interruptible(command.Context())
			defer stop()
			return r.run(ctx, args[0])
		},
	}
	r.connection.add(r.command)
	flags := r.command.Flags()
	flags.StringVarP(&r.connection.overrides.Context.Namespace, "namespace", "n", "", "the `namespace`, in place of the context's")
	flags.BoolVarP(&r.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
	flags.StringArrayVar(&r.where, "where", nil, "keep the objects of which this `CEL` expression over object is true")
	flags.StringVarP(&r.query.LabelSelector, "selector", "l", "", "keep the objects that match this label `selector`")
	flags.StringVar(&r.query.FieldSelector, "field-selector", "", "keep the objects that match this field `selector`")
	flags.StringVar(&r.query.SortBy, "sort-by", "", "sort by the field at this `path`, such as .spec.size")
	flags.BoolVar(&r.query.Reverse, "reverse", false, "reverse the order")
	flags.Int64Var(&r.query.Limit, "limit", 0, "show only the first `N` objects")
	flags.Var(&r.at, "at", "look at the objects as they were at a revision, a time, or an age such as 2h")
	flags.BoolVar(&r.count, "count", false, "print only how many objects match")
	flags.BoolVarP(&r.watch, "watch", "w", false, "show the objects that match, and then each change to them")
	flags.BoolVar(&r.explain, "explain", false, "say on standard error whether the server used an index or scanned")
	flags.BoolVar(&r.noHeaders, "no-headers", false, "leave out the names of the columns")
	flags.StringVarP(&r.format, "output", "o", "", "print in another `format`: wide, name, json or yaml")
	return r.command
}

func (r *getRun) check(args []string) error {
	switch {
	case len(args) != 1 || strings.ContainsAny(args[0], "/,"):
		return errors.New("name one type and no object, as in: coracle get deployments --where 'object.spec.replicas > 1'")
	case !slices.Contains([]string{"", "wide", "name", "json", "yaml"}, r.format):
		return fmt.Errorf("there is no format %q; -o takes wide, name, json or yaml", r.format)
	case r.query.Limit <= 0 && r.command.Flags().Changed("limit"):
		return errors.New("--limit must be positive")
	case slices.ContainsFunc(r.where, func(text string) bool { return strings.TrimSpace(text) == "" }):
		return errors.New("--where is empty; leave it out to get every object")
	}
	if r.watch {
		return r.refuseWith("watch", "sort-by", "reverse", "limit", "at", "count", "explain")
	}
	if r.count {
		return r.refuseWith("count", "sort-by", "reverse", "limit")
	}
	return nil
}

func (r *getRun) refuseWith(mode string, others ...string) error {
	if i := slices.IndexFunc(others, r.command.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s cannot be used with --%s", others[i], mode)
	}
	return nil
}

func (r *getRun) run(ctx context.Context, typeName string) error {
	if err := r.connect(ctx, typeName); err != nil {
		return err
	}
	defer r.printPlans()
	switch {
	case r.count:
		return r.printCount(ctx)
	case r.watch:
		if err := r.printChanges(ctx); ctx.Err() == nil {
			return err
		}
		return nil // an interrupt is how a watch ends
	case r.format == "json", r.format == "yaml":
		return r.printObjects(ctx)
	case r.format == "name":
		return r.printNames(ctx)
	default:
		return r.printColumns(ctx)
	}
}

// connect makes the client, and completes the query.
func (r *getRun) connect(ctx context.Context, typeName string) error {
	config, err := r.connection.restConfig(r.command)
	if err != nil {
		return err
	}
	namespace, err := r.connection.namespace()
	if err != nil {
		return err
	}
	if r.allNamespaces {
		namespace = ""
	}
	if !r.at.IsZero() {
		if config, _, err = history.ConfigAt(ctx, config, history.Moment(r.at.String())); err != nil {
			return err
		}
	}
	if r.client, err = query.New(config); err != nil {
		return err
	}
	found, namespaced, err := r.client.Find(ctx, typeName, namespace)
	r.query.Resource, r.query.Namespace = found.Resource, found.Namespace
	r.allNamespaces = r.allNamespaces && namespaced
	r.query.Where = strings.Join(r.where, "\n) && (") // the line ends any comment
	if len(r.where) > 1 {
		r.query.Where = "(" + r.query.Where + "\n)"
	}
	return err
}

// eachPage calls show for each page up to --limit. show returns the page's metadata, its plan and its length.
func (r *getRun) eachPage(show func(query.Query) (metav1.ListMeta, *query.Plan, int, error)) (total int64, err error) {
	for next := r.query; ; {
		meta, plan, length, err := show(next)
		if err != nil {
			return total, err
		}
		r.notePlan(plan)
		total += int64(length)
		if meta.Continue == "" || (r.query.Limit > 0 && total >= r.query.Limit) {
			return total, nil
		}
		next.Continue, next.Limit = meta.Continue, max(r.query.Limit-total, 0)
	}
}

// eachObject calls show for each object up to --limit, and returns their resourceVersion.
func (r *getRun) eachObject(ctx context.Context, show func(json.RawMessage) error) (version string, total int64, err error) {
	total, err = r.eachPage(func(next query.Query) (metav1.ListMeta, *query.Plan, int, error) {
		page, err := query.List[json.RawMessage](ctx, r.client, next)
		if err != nil {
			return metav1.ListMeta{}, nil, 0, err
		}
		version = page.ResourceVersion
		for _, object := range page.Items {
			if err := show(object); err != nil {
				return metav1.ListMeta{}, nil, 0, err
			}
		}
		return page.ListMeta, page.Plan, len(page.Items), nil
	})
	return version, total, err
}

func (r *getRun) notePlan(plan *query.Plan) {
	if plan == nil {
		return
	}
	same := slices.IndexFunc(r.plans, func(p query.Plan) bool {
		return p.Method == plan.Method && p.Index == plan.Index && p.Reason == plan.Reason
	})
	if same < 0 {
		r.plans = append(r.plans, *plan)
		return
	}
	r.plans[same].Examined += plan.Examined
	r.plans[same].Cost += plan.Cost
}

func (r *getRun) printPlans() {
	if !r.explain {
		return
	}
	for _, plan := range r.plans {
		how := string(plan.Method)
		switch plan.Method {
		case query.Index:
			how += " on " + plan.Index
		case query.Scan:
			how += ", as " + plan.Reason
		case query.Tally:
			how += " that the store keeps"
		}
		r.command.PrintErrf("Plan: %s; objects read: %d; cost: %d\n", printable.Text(how), plan.Examined, plan.Cost)
	}
}
