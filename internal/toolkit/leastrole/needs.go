// Package leastrole derives from a trace the RBAC rules that its requests need, and what a given role has to spare.
package leastrole

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/coracle/coracle/trace"
)

// maxRights bounds the memory that a trace can take, whatever its length.
const maxRights = 1 << 20

// Needs is the distinct rights that each user of a trace has needed.
type Needs struct {
	// ByUser has no entry for a user who needed only what everybody has.
	ByUser map[string]Rights
	// Denied counts the requests that lacked a right. That right is among the needs.
	Denied int
	// Incomplete counts the requests whose rights the trace does not list in full.
	Incomplete int

	count int
}

// Rights is a set of rights.
type Rights map[trace.Action]bool

// Add takes the rights of one request.
func (n *Needs) Add(r trace.Request) error {
	if r.Source != trace.Client {
		return nil // a request has the rights of all its steps
	}
	rights := r.Rights
	if r.Missing != nil {
		rights = append(slices.Clone(rights), *r.Missing)
		n.Denied++
	}
	if r.MoreRights {
		n.Incomplete++
	}
	for _, right := range rights {
		holder := r.User
		if right.Verb == "impersonate" {
			holder = cmp.Or(r.Impersonator, r.User)
		}
		// A path that is not served needs no rule: the client gets an error either way.
		if holder == "" || everybodyHas(right) || (right.URL != "" && r.Code == http.StatusNotFound) {
			continue
		}
		if n.ByUser == nil {
			n.ByUser = map[string]Rights{}
		}
		if n.ByUser[holder] == nil {
			n.ByUser[holder] = Rights{}
		}
		if !n.ByUser[holder][right] {
			n.ByUser[holder][right] = true
			n.count++
		}
	}
	if n.count > maxRights {
		return errors.New("the trace names over a million objects; narrow it with --by or --agent")
	}
	return nil
}

// everybodyHas reports the rights that the default roles give to all who are authenticated.
func everybodyHas(right trace.Action) bool {
	if right.URL != "" {
		first, rest, _ := strings.Cut(strings.TrimPrefix(right.URL, "/"), "/")
		tree := first == "api" || first == "apis" || first == "openapi"
		single := rest == "" && slices.Contains([]string{"version", "healthz", "livez", "readyz"}, first)
		return right.Verb == "get" && (tree || single)
	}
	return right.Verb == "create" && slices.Contains([]string{
		"selfsubjectaccessreviews.authorization.k8s.io", "selfsubjectrulesreviews.authorization.k8s.io",
		"selfsubjectreviews.authentication.k8s.io",
	}, right.Resource+"."+right.Group)
}

func resourceOf(right trace.Action) string {
	if right.Subresource == "" {
		return right.Resource
	}
	return right.Resource + "/" + right.Subresource
}
