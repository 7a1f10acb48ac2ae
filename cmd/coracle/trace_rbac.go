package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/coracle/coracle/internal/jsonyaml"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/toolkit/leastrole"
	"github.com/coracle/coracle/trace"
)

// rbacRun is a run of the command trace rbac.
type rbacRun struct {
	command               *cobra.Command
	options               leastrole.Options
	by, agent, name, bind string
	roles                 []string
	json                  jsonFlag
}

func traceRBACCommand() *cobra.Command {
	r := &rbacRun{}
	r.command = &cobra.Command{
		Use: "rbac FILE", Short: "Print the least Roles that allow the requests of a trace", Args: cobra.ExactArgs(1),
		Example: "  coracle run --apply config/crd --trace trace.jsonl -- make e2e\n" +
			"  coracle trace rbac trace.jsonl --bind system:serviceaccount:default:operator\n" +
			"  coracle trace rbac trace.jsonl --role config/rbac",
		RunE: func(_ *cobra.Command, args []string) error { return r.run(args[0]) },
	}
	r.json.add(r.command)
	flags := r.command.Flags()
	flags.StringVar(&r.by, "by", "", "count only what this `user` has needed")
	flags.StringVar(&r.agent, "agent", "", "count only the requests of this `program`, by the first word of its User-Agent")
	flags.StringVar(&r.name, "name", "", "the `name` of the Roles (default: that of the user)")
	flags.StringVar(&r.bind, "bind", "", "also print bindings for this `user`, such as system:serviceaccount:NAMESPACE:NAME")
	flags.BoolVar(&r.options.Names, "names", false, "allow only the objects that were named, by resourceNames")
	flags.BoolVar(&r.options.Cluster, "cluster", false, "print one ClusterRole, for a program whose namespaces vary")
	flags.StringArrayVar(&r.roles, "role", nil, "print what went unused of the roles in the manifests at `path`; repeatable")
	return r.command
}

func (r *rbacRun) run(path string) error {
	if problems := content.IsPathSegmentName(r.name); len(problems) > 0 {
		return fmt.Errorf("--name %s", strings.Join(problems, ", "))
	}
	if path == manifest.Stdin && slices.Contains(r.roles, manifest.Stdin) {
		return errors.New("the trace and the roles cannot both come from standard input")
	}
	needs, missed, err := r.readNeeds(path)
	if err != nil {
		return err
	}
	users := slices.Sorted(maps.Keys(needs.ByUser))
	if len(users) > 1 && (len(r.roles) > 0 || r.name != "" || r.bind != "") {
		return fmt.Errorf("the trace has several users; choose one of %q with --by", users)
	}
	if len(r.roles) > 0 {
		err = r.printReview(needs.ByUser[users[0]])
	} else {
		err = r.printRoles(needs)
	}
	if err != nil {
		return err
	}
	if needs.Denied > 0 {
		r.command.PrintErrf("Denied requests: %d. What they lacked counts as needed, "+
			"but the program may need more once they succeed.\n", needs.Denied)
	}
	if missed+needs.Incomplete > 0 {
		return fmt.Errorf("the result may be too narrow: the trace lacks the rights of %d requests", missed+needs.Incomplete)
	}
	return nil
}

// readNeeds returns the needs of at least one user, and the number of requests that the trace has missed.
func (r *rbacRun) readNeeds(path string) (needs leastrole.Needs, missed int, err error) {
	selected := trace.Filter{User: r.by}
	err = readTrace(r.command, path, func(event trace.Event) error {
		missed += event.Missed
		if event.Request == nil || !selected.Matches(*event.Request) || (r.agent != "" && event.Agent != r.agent) {
			return nil
		}
		return needs.Add(*event.Request)
	})
	if r.by != "" {
		maps.DeleteFunc(needs.ByUser, func(user string, _ leastrole.Rights) bool { return user != r.by })
	}
	if err == nil && len(needs.ByUser) == 0 {
		err = fmt.Errorf("no selected request in %s needs a role; coracle trace -f shows its users and programs", path)
	}
	return needs, missed, err
}

func (r *rbacRun) printRoles(needs leastrole.Needs) error {
	var all []any
	var text bytes.Buffer
	taken := map[string]int{}
	for _, user := range slices.Sorted(maps.Keys(needs.ByUser)) {
		name := cmp.Or(r.name, roleNameFor(cmp.Or(r.bind, user)))
		taken[name]++
		if taken[name] > 1 {
			name = fmt.Sprintf("%s:%d", name, taken[name])
		}
		for _, object := range leastrole.Objects(needs.ByUser[user].Rules(r.options), name, r.bind) {
			data, err := jsonyaml.Marshal(object)
			if err != nil {
				return err
			}
			all = append(all, object)
			fmt.Fprintf(&text, "---\n# From the requests of %s\n%s", printable.Text(user), data)
		}
	}
	if r.json {
		return writeIndented(r.command.OutOrStdout(), map[string]any{"apiVersion": "v1", "kind": "List", "items": all})
	}
	_, err := text.WriteTo(r.command.OutOrStdout())
	return err
}

// roleNameFor has the prefix "traced-", so that applying the result replaces no role such as "admin".
func roleNameFor(user string) string {
	if _, account, err := serviceaccount.SplitUsername(user); err == nil {
		user = account
	}
	return "traced-" + strings.NewReplacer("/", "-", "%", "-", ":", "-").Replace(user)
}

func (r *rbacRun) readRoles() (roles []rbacv1.Role, err error) {
	documents, err := manifest.Read(r.roles, r.command.InOrStdin())
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		if !document.Is(rbacv1.GroupName, "Role") && !document.Is(rbacv1.GroupName, "ClusterRole") {
			continue
		}
		var role rbacv1.Role
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(document.Object.Object, &role); err != nil {
			return nil, fmt.Errorf("%v: %w", document, err)
		}
		roles = append(roles, role)
	}
	if len(roles) == 0 {
		return nil, fmt.Errorf("there is no Role or ClusterRole in %s", strings.Join(r.roles, ", "))
	}
	return roles, nil
}

func (r *rbacRun) printReview(needed leastrole.Rights) error {
	roles, err := r.readRoles()
	if err != nil {
		return err
	}
	review, err := needed.Review(roles)
	if err != nil {
		return err
	}
	if r.json {
		return writeIndented(r.command.OutOrStdout(), review)
	}
	var text bytes.Buffer
	for _, role := range review.Roles {
		title := role.Kind + " " + printable.Text(strings.TrimPrefix(role.Namespace+"/"+role.Name, "/"))
		if len(role.Unused) == 0 {
			fmt.Fprintf(&text, "%s: every rule was used\n", title)
		}
		listRules(&text, title+", unused", role.Unused)
		listRules(&text, title+", wildcards", role.Wildcards)
		listRules(&text, "Those were used only for", role.WildcardUse)
	}
	for _, namespace := range slices.Sorted(maps.Keys(review.Lacking)) {
		place := "at the cluster scope"
		if namespace != "" {
			place = "in the namespace " + printable.Text(namespace)
		}
		listRules(&text, "Needed "+place+", and in none of these roles", review.Lacking[namespace])
	}
	_, err = text.WriteTo(r.command.OutOrStdout())
	return err
}

// listRules prints each rule as a line of YAML.
func listRules(out *bytes.Buffer, title string, rules []rbacv1.PolicyRule) {
	if len(rules) > 0 {
		fmt.Fprintf(out, "%s:\n", title)
	}
	for _, rule := range rules {
		var members []string
		add := func(name string, values []string) {
			quoted := make([]string, len(values))
			for i, value := range values {
				quoted[i] = strconv.Quote(value)
			}
			if len(values) > 0 {
				members = append(members, name+": ["+strings.Join(quoted, ", ")+"]")
			}
		}
		add("apiGroups", rule.APIGroups)
		add("resources", rule.Resources)
		add("resourceNames", rule.ResourceNames)
		add("nonResourceURLs", rule.NonResourceURLs)
		add("verbs", rule.Verbs)
		fmt.Fprintf(out, "  - {%s}\n", strings.Join(members, ", "))
	}
}
