package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle/internal/testbed"
)

// A cost is a job whose price should not depend on how much else the server holds.
// It is measured twice in one run, on a small store and on a large one.
type cost struct {
	name         string
	small, large int
	// prepare fills a new server to a size. It returns the job, and the units of work that the job does.
	prepare func(p *preparation, size int) (job func(), units int)
}

const (
	configMapsPath = "/api/v1/namespaces/default/configmaps"
	servicesPath   = "/api/v1/namespaces/default/services"
	rbacPath       = "/apis/rbac.authorization.k8s.io/v1"
	// repeats is how often a job makes its request, so that it spans many ticks of the processor's clock.
	repeats = 400
)

func costs(s settings) []cost {
	const nodePorts, addresses = 2768, 4093 // the latter are those of the range that growthInCosts sets
	few, many := s.objects/100, s.objects
	return []cost{
		{"A node port, with %d taken", 0, nodePorts * 95 / 100, allocation("NodePort")},
		{"A node port, with %d taken", 0, nodePorts - 1, allocation("NodePort")},
		{"A cluster IP, with %d taken", 0, addresses - 1, allocation("ClusterIP")},
		{"An access review among %d ClusterRoleBindings", few, many, reviews("/clusterrolebindings")},
		{"An access review among %d RoleBindings", few, many, reviews("/namespaces/default/rolebindings")},
		{"A change to one of %d ClusterRoleBindings, and a review", few, many, changedBindings},
		{"A change to one of %d ClusterRoles", few, many, changedRoles},
		{"Foreground deletion of %d objects, each owned by all before it, per object", 10, 100, denseCascade},
		{"A finalizer off one of %d objects of a terminating namespace", 2 * repeats, many, underNamespace},
		{"A finalizer off one of %d objects of a terminating CRD", 2 * repeats, many, underCRD},
		{"A finalizer off one of %d dependents of a foreground owner", 2 * repeats, many, underOwner},
		{"The life of a claim among %d Pods", few, many, claimsAmongPods},
		{"The life of a CRD among %d owned objects", few, many, definitionsAmongDependents},
		{"Deleting a namespace of %d objects, per object", many, 10 * many, wholeNamespace},
		{"Deleting a CRD of %d objects, per object", many, 10 * many, wholeCRD},
		{"Deleting an owner of %d objects in the foreground, per object", many, 10 * many, wholeFamily},
	}
}

// growthInCosts reports the server's processor time, which also has the background work that a request causes.
func growthInCosts(ctx context.Context, s settings, _ contender, dir string) (figures []figure, err error) {
	start := s.coracle("--service-cluster-ip-range", "10.0.0.0/20")
	for _, each := range costs(s) {
		for _, size := range []int{each.small, each.large} {
			name := fmt.Sprintf(each.name, size)
			err := withServer(ctx, start, dir, func(server *testbed.Server, c client, _ time.Time) error {
				p := &preparation{meter: s.meter(ctx, server.Processes...), client: c, clients: s.clients}
				job, units := each.prepare(p, size)
				before := p.settledProcessorTime()
				job()
				figures = append(figures, duration(name, (p.settledProcessorTime()-before)/time.Duration(units)))
				return p.err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		figures = append(figures, times("The second, over the first", figures[len(figures)-1], figures[len(figures)-2]))
	}
	return figures, nil
}

// preparation sends the requests of one cost. After its first error it sends nothing.
type preparation struct {
	*meter
	client  client
	clients int
}

// send returns the UID in the answer.
func (p *preparation) send(method, path, body string) (uid string) {
	if p.err == nil {
		p.err = p.client.read(p.ctx, method, path, body, func(answer io.Reader) error {
			data, err := io.ReadAll(answer)
			uid = gjson.GetBytes(data, "metadata.uid").Str
			return err
		})
	}
	return uid
}

// fill creates objects concurrently. The format of their bodies takes a number.
func (p *preparation) fill(count int, path, format string) {
	p.calls(p.clients, count, func(ctx context.Context, i int) error {
		return p.client.do(ctx, "POST", path, fmt.Sprintf(format, i))
	})
}

func (p *preparation) awaitGone(path string) {
	if p.err == nil {
		p.err = p.client.untilGone(p.ctx, path)
	}
}

// repeated returns a job of so many steps, and their number.
func repeated(count int, step func(i int)) (job func(), units int) {
	return func() {
		for i := range count {
			step(i)
		}
	}, count
}

// settledProcessorTime waits until the server is idle, and returns the processor time that it has used.
func (p *preparation) settledProcessorTime() time.Duration {
	const interval, idle = 500 * time.Millisecond, 10 * time.Millisecond
	used := processorTime(p.servers)
	for p.err == nil {
		time.Sleep(interval)
		earlier := used
		used = processorTime(p.servers)
		if used-earlier <= idle {
			break
		}
	}
	return used
}

// allocation makes dry runs, which search the range like a create and leave it as full as it was.
func allocation(serviceType string) func(*preparation, int) (func(), int) {
	return func(p *preparation, taken int) (func(), int) {
		service := `{"metadata":{"name":"s%d"},"spec":{"type":"` + serviceType + `","ports":[{"port":80}]}}`
		p.fill(taken, servicesPath, service)
		return repeated(repeats, func(int) { p.send("POST", servicesPath+"?dryRun=All", fmt.Sprintf(service, taken)) })
	}
}

const (
	binding = `{"metadata":{"name":"b%d"},"subjects":[{"kind":"User","name":"u%[1]d"}],` +
		`"roleRef":{"kind":"ClusterRole","name":"view"}}`
	reviewsPath = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
	review      = `{"spec":{"user":"u0","resourceAttributes":{"namespace":"default","verb":"get","resource":"pods"}}}`
)

func reviews(bindings string) func(*preparation, int) (func(), int) {
	return func(p *preparation, size int) (func(), int) {
		p.fill(size, rbacPath+bindings, binding)
		p.send("POST", reviewsPath, review)
		return repeated(5*repeats, func(int) { p.send("POST", reviewsPath, review) })
	}
}

func annotation(value int) string {
	return fmt.Sprintf(`{"metadata":{"annotations":{"n":"%d"}}}`, value)
}

func changedBindings(p *preparation, size int) (func(), int) {
	p.fill(size, rbacPath+"/clusterrolebindings", binding)
	p.send("POST", reviewsPath, review)
	return repeated(repeats, func(i int) {
		p.send("PATCH", rbacPath+"/clusterrolebindings/b0", annotation(i))
		p.send("POST", reviewsPath, review)
	})
}

func changedRoles(p *preparation, size int) (func(), int) {
	p.fill(size, rbacPath+"/clusterroles", `{"metadata":{"name":"r%d"}}`)
	return repeated(repeats, func(i int) { p.send("PATCH", rbacPath+"/clusterroles/r0", annotation(i)) })
}

func ownedBy(name, uid string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","name":%q,"uid":%q,"blockOwnerDeletion":true}`, name, uid)
}

func denseCascade(p *preparation, size int) (func(), int) {
	families := max(repeats/size, 1)
	for family := range families {
		var owners []string
		for i := range size {
			name := fmt.Sprintf("c%d-%d", family, i)
			body := fmt.Sprintf(`{"metadata":{"name":%q,"ownerReferences":[%s]}}`, name, strings.Join(owners, ","))
			owners = append(owners, ownedBy(name, p.send("POST", configMapsPath, body)))
		}
	}
	job, _ := repeated(families, func(family int) {
		root := fmt.Sprintf("%s/c%d-0", configMapsPath, family)
		p.send("DELETE", root+"?propagationPolicy=Foreground", "")
		p.awaitGone(root)
	})
	return job, families * size
}

// held is the start of the metadata of an object with a finalizer. The names sort as their numbers do.
const held = `"name":"h%07d","finalizers":["bench.coracle.dev/hold"]`

// releases takes the finalizers off the first of the held objects, in order.
func releases(p *preparation, path string) (func(), int) {
	return repeated(repeats, func(i int) {
		p.send("PATCH", fmt.Sprintf("%s/h%07d", path, i), `{"metadata":{"finalizers":null}}`)
	})
}

func underNamespace(p *preparation, size int) (func(), int) {
	const namespace = "/api/v1/namespaces/doomed"
	p.send("POST", "/api/v1/namespaces", `{"metadata":{"name":"doomed"}}`)
	p.fill(size, namespace+"/configmaps", `{"metadata":{`+held+`}}`)
	p.send("DELETE", namespace, "")
	return releases(p, namespace+"/configmaps")
}

func underCRD(p *preparation, size int) (func(), int) {
	p.send("POST", crdsPath, widgetsCRD)
	p.fill(size, widgetsPath, `{"apiVersion":"bench.coracle.dev/v1","kind":"Widget","metadata":{`+held+`}}`)
	p.send("DELETE", crdsPath+"/widgets.bench.coracle.dev", "")
	return releases(p, widgetsPath)
}

func underOwner(p *preparation, size int) (func(), int) {
	owner := ownedBy("owner", p.send("POST", configMapsPath, `{"metadata":{"name":"owner"}}`))
	p.fill(size, configMapsPath, `{"metadata":{`+held+`,"ownerReferences":[`+owner+`]}}`)
	p.send("DELETE", configMapsPath+"/owner?propagationPolicy=Foreground", "")
	return releases(p, configMapsPath)
}

func claimsAmongPods(p *preparation, size int) (func(), int) {
	const claims = "/api/v1/namespaces/default/persistentvolumeclaims"
	p.fill(size, "/api/v1/namespaces/default/pods", `{"metadata":{"name":"p%d"},"spec":{"nodeName":"n",`+
		`"containers":[{"name":"a","image":"a"}],"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"used%[1]d"}}]}}`)
	return repeated(repeats, func(i int) {
		p.send("POST", claims, fmt.Sprintf(`{"metadata":{"name":"c%d"},`+
			`"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}`, i))
		p.send("DELETE", fmt.Sprintf("%s/c%d", claims, i), "")
	})
}

func definitionsAmongDependents(p *preparation, size int) (func(), int) {
	owner := ownedBy("owner", p.send("POST", configMapsPath, `{"metadata":{"name":"owner"}}`))
	p.fill(size, configMapsPath, `{"metadata":{"name":"c%d","ownerReferences":[`+owner+`]}}`)
	return repeated(repeats/10, func(int) {
		p.send("POST", crdsPath, widgetsCRD)
		p.send("DELETE", crdsPath+"/widgets.bench.coracle.dev", "")
		p.awaitGone(crdsPath + "/widgets.bench.coracle.dev")
	})
}

// deletion returns the job of deleting what holds so many objects, and waiting until it has gone.
func deletion(p *preparation, path, options string, objects int) (func(), int) {
	return func() {
		p.send("DELETE", path+options, "")
		p.awaitGone(path)
	}, objects
}

func wholeNamespace(p *preparation, size int) (func(), int) {
	const namespace = "/api/v1/namespaces/doomed"
	p.send("POST", "/api/v1/namespaces", `{"metadata":{"name":"doomed"}}`)
	p.fill(size, namespace+"/configmaps", `{"metadata":{"name":"c%d"}}`)
	return deletion(p, namespace, "", size)
}

func wholeCRD(p *preparation, size int) (func(), int) {
	p.send("POST", crdsPath, widgetsCRD)
	p.fill(size, widgetsPath, `{"apiVersion":"bench.coracle.dev/v1","kind":"Widget","metadata":{"name":"w%d"}}`)
	return deletion(p, crdsPath+"/widgets.bench.coracle.dev", "", size)
}

func wholeFamily(p *preparation, size int) (func(), int) {
	owner := ownedBy("owner", p.send("POST", configMapsPath, `{"metadata":{"name":"owner"}}`))
	p.fill(size, configMapsPath, `{"metadata":{"name":"c%d","ownerReferences":[`+owner+`]}}`)
	return deletion(p, configMapsPath+"/owner", "?propagationPolicy=Foreground", size)
}
