package httpapi

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/kind/expression"
)

// queryParameters are what the URL of a query asks for.
type queryParameters struct {
	options        verbs.QueryOptions
	where          *expression.Filter
	count, explain bool
}

// readQueryParameters refuses what a list would pass over. A condition that was dropped would select every object.
func (x *exchange) readQueryParameters() (asked queryParameters, err error) {
	values, err := url.ParseQuery(x.in.URL.RawQuery)
	if err == nil {
		err = asked.read(values, &x.Resources.Filters)
	}
	if err == nil {
		err = checkQueryNames(values, x.target.verb == "watch", asked.count)
	}
	if err != nil {
		return asked, bounds.Shorten(apierrors.NewBadRequest(err.Error()))
	}
	if err := x.options(&asked.options.ListOptions); err != nil {
		return asked, err
	}
	if asked.options.Limit < 0 {
		return asked, apierrors.NewBadRequest("limit must not be negative")
	}
	return asked, nil
}

func (p *queryParameters) read(values url.Values, filters *expression.Filters) (err error) {
	for name, flag := range map[string]*bool{"reverse": &p.options.Reverse, "count": &p.count, "explain": &p.explain} {
		*flag, err = strconv.ParseBool(values.Get(name))
		if err != nil && values.Has(name) {
			return fmt.Errorf("%s must be true or false, not %q", name, values.Get(name))
		}
	}
	if text := values.Get("sortBy"); text != "" {
		if p.options.SortBy, err = fieldpath.Parse(text); err != nil {
			return fmt.Errorf("sortBy: %w", err)
		}
	}
	if !values.Has("where") {
		return nil
	}
	if strings.TrimSpace(values.Get("where")) == "" {
		return errors.New("where is empty; leave it out to select every object")
	}
	if p.where, err = filters.Compile(values.Get("where")); err != nil {
		return fmt.Errorf("where: %w", err)
	}
	return nil
}

// checkQueryNames refuses a parameter that is repeated, or that means nothing to this kind of query.
func checkQueryNames(values url.Values, watches, counts bool) error {
	known := []string{
		"where", "labelSelector", "fieldSelector", "resourceVersion", "resourceVersionMatch",
		"watch", "timeout", "timeoutSeconds", "pretty", "includeObject",
	}
	var what string
	switch {
	case watches:
		what, known = "a watch", append(known, "allowWatchBookmarks", "sendInitialEvents")
	case counts:
		what, known = "a count", append(known, "count", "explain")
	default:
		what, known = "a query", append(known, "count", "explain", "sortBy", "reverse", "limit", "continue")
	}
	return checkNames(values, what, known)
}

// checkNames refuses a parameter that is repeated, or not among the known ones. what names the request.
func checkNames(values url.Values, what string, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s has no parameter %q; it takes %s", what, name, strings.Join(known, ", "))
		}
		if len(values[name]) > 1 {
			return fmt.Errorf("the parameter %s is given more than once", name)
		}
	}
	return nil
}
