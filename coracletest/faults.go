package coracletest

import (
	"context"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/shake/admin"
	"github.com/coracle/coracle/internal/shake/proxy"
)

// Faults is a way to the server on which a test can cause single faults. Other clients see none of them.
// A fault that has not happened when the test ends fails it. Package shake tries all possible ones.
type Faults struct {
	server *Server
	admin  *admin.Client
	proxy  *proxy.Proxy
}

// Faults returns a way to the server for the user of a configuration, such as [Server.RESTConfig] or [Server.User].
func (s *Server) Faults(user *rest.Config) *Faults {
	s.t.Helper()
	client, err := admin.New(s.RESTConfig())
	s.must(err)
	s.t.Cleanup(client.Close)
	between, err := proxy.Start(context.WithoutCancel(s.t.Context()), user, client)
	s.must(err)
	s.t.Cleanup(between.Close)
	return &Faults{server: s, admin: client, proxy: between}
}

// RESTConfig returns a configuration for a client that meets the faults. After a crash, only a new one works.
func (f *Faults) RESTConfig() *rest.Config {
	f.server.t.Helper()
	config, err := f.proxy.RESTConfig()
	f.server.must(err)
	return config
}

// Kubeconfig returns the path of a kubeconfig for such a client.
func (f *Faults) Kubeconfig() string {
	f.server.t.Helper()
	return f.server.writeKubeconfig(f.RESTConfig())
}

// Write chooses the next write that has these properties. An empty one matches any.
// Writes of Leases and Events are never chosen.
type Write struct {
	// Verb is create, update, patch, delete or deletecollection.
	Verb string
	// Resource is such as "configmaps", "deployments.apps" or "deployments.apps/status".
	Resource        string
	Namespace, Name string
	// Skip is the number of such writes that are first to succeed undisturbed.
	Skip int
}

func (w Write) matches(made proxy.Write) bool {
	fits := func(wanted, got string) bool { return wanted == "" || wanted == got }
	resource := strings.TrimSuffix(made.Resource+"/"+made.Subresource, "/")
	return fits(w.Verb, made.Verb) && fits(w.Resource, resource) && fits(w.Namespace, made.Namespace) && fits(w.Name, made.Name)
}

// FailWrite answers a write with 500, and does not make it. The channel is closed when that has happened.
func (f *Faults) FailWrite(w Write) <-chan struct{} { return f.arm(proxy.Fail, w) }

// Conflict changes an object just before a write that names its resourceVersion, which therefore gets a 409.
func (f *Faults) Conflict(w Write) <-chan struct{} { return f.arm(proxy.Conflict, w) }

// LoseAnswer makes a write that changes something, and answers it with a timeout.
func (f *Faults) LoseAnswer(w Write) <-chan struct{} { return f.arm(proxy.LoseAnswer, w) }

// CrashAfter makes a write that changes something, and then cuts off all clients of these faults, as the
// death of their process would. The test then stops its operator, and starts it with a new [Faults.RESTConfig].
func (f *Faults) CrashAfter(w Write) <-chan struct{} { return f.arm(proxy.Sever, w) }

func (f *Faults) arm(action proxy.Action, w Write) <-chan struct{} {
	happened := make(chan struct{})
	f.proxy.Arm(&proxy.Trap{Action: action, Match: w.matches, Skip: w.Skip, OnFire: func() { close(happened) }})
	f.server.t.Cleanup(func() {
		select {
		case <-happened:
		default:
			f.server.t.Errorf("coracletest: the fault at the write %+v never happened", w)
		}
	})
	return happened
}

// Hold is a time in which a client does not get some events.
type Hold struct{ hold *proxy.Hold }

// HoldEvents holds back the events of a resource, such as "deployments.apps", or with "" those of all.
func (f *Faults) HoldEvents(resource string) *Hold {
	return f.watchOver(f.proxy.Hold(resource), "no event of "+resource+" was held back")
}

// Revision returns the server's latest, for [Faults.ServePast].
func (f *Faults) Revision() int64 {
	f.server.t.Helper()
	revision, err := f.admin.Revision(context.WithoutCancel(f.server.t.Context()))
	f.server.must(err)
	return revision
}

// ServePast answers as a replica that is stuck at a revision: an informer that starts now sees the
// objects as they were then, and no event until the release. Reads that ask for the latest state get it.
func (f *Faults) ServePast(revision int64) *Hold {
	f.server.t.Helper()
	if revision < 1 || revision > f.Revision() {
		f.server.t.Fatalf("coracletest: the server has had no revision %d", revision)
	}
	return f.watchOver(f.proxy.ServePast(revision), "no list was served from the past")
}

func (f *Faults) watchOver(hold *proxy.Hold, complaint string) *Hold {
	f.server.t.Cleanup(func() {
		if !hold.Took() {
			f.server.t.Errorf("coracletest: %s", complaint)
		}
	})
	return &Hold{hold}
}

// Happened tells whether an event has been held back, or a list has been served from the past.
func (h *Hold) Happened() bool { return h.hold.Took() }

// Release sends the events that were held, in their order.
func (h *Hold) Release() { h.hold.Release() }

// Expire drops them, and ends their watches with 410. The client lists again, and never sees the states in between.
func (h *Hold) Expire() { h.hold.Expire() }
