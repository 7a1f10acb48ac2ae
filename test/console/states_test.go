package console

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/console"
	"github.com/coracle/coracle/internal/testbed"
)

func TestARestrictedUserSeesAndDoesOnlyWhatTheyMay(t *testing.T) {
	c := start(t, coracle.Config{})
	c.kubectl("create", "secret", "generic", "payroll", "--from-literal=a=b")
	c.kubectl("create", "role", "crew", "--verb=get,list,watch", "--resource=boats")
	c.kubectl("create", "rolebinding", "crew", "--role=crew", "--user=dai")

	p := c.user("dai").open("objects")
	p.sees(".caller", "dai")
	p.sees(".kinds a", "Boat2")
	equal(t, "the kinds", p.texts(".kinds a"), "Boat2")
	for _, view := range []string{
		"timeline", "requests", "table?resource=secrets", "table?ns=*&" + boats, "table?at=1&" + boats,
		"object?resource=secrets&namespace=default&name=payroll", "object?" + teifi + "&tab=revisions",
		"graph?resource=secrets&namespace=default&name=payroll",
	} {
		p.visit(view)
		p.sees("[data-state=denied]")
	}
	p.visit("object?" + teifi)
	p.sees(".facts", "Boat")
	p.sees("[data-state=denied]", "events")
	p.shoot("denied")
	p.visit("graph?alone=true")
	p.sees(".node", "teifi")
	p.sees(".notice", "The graph is not whole")
	p.lacks("payroll")
	p.visit("object?" + teifi + "&tab=edit")
	p.rewrite("seats: 1", "seats: 2")
	p.press("button", "Review")
	p.sees(".notice", `User "dai" cannot update`)
	p.press("button", "Discard")

	c.kubectl("patch", "role", "crew", "--type=json", "-p", `[{"op":"add","path":"/rules/0/verbs/-","value":"history"}]`)
	c.kubectl("label", "boat", "teifi", "river=teifi")
	p.visit("timeline")
	p.sees("main", "only the changes that you may read")
	p.lacks("payroll", "rolebindings")
	p.press(".act > button", "Undo")
	p.sees("dialog", `User "dai" cannot update`)
	equal(t, "the dialog's buttons", p.texts("dialog button"), "Close")
}

func TestLiveViewsOutlastARestartOfTheServer(t *testing.T) {
	config := coracle.Config{DataDir: t.TempDir()}
	c := start(t, config)
	config.Listen = strings.TrimPrefix(c.config.Host, "https://")
	c.apply(c.configMap("owner", ""))
	p := c.open("objects")
	for i, view := range []struct{ address, before, after string }{
		{"timeline", ".act", "configmaps/a"},
		{"graph?alone=true&ns=default", ".node", "ConfigMapb"},
		{"requests", "[data-state=empty]", "create configmaps/c"},
	} {
		p.visit(view.address)
		p.sees(view.before)
		check(t, c.server.Close())
		p.sees(".notice[data-state=unreachable]", "Disconnected")
		p.sees(".stale " + view.before)
		p.shoot("disconnected")
		c = start(t, config)
		p.loses("[data-state=unreachable]")
		c.colleague("ann").apply(c.configMap(string(rune('a'+i)), "", "owner"))
		p.sees("main", view.after)
	}
	p.sees(".notice", "The requests of that time are missing")

	check(t, c.server.Close())
	p.visit("table?" + boats)
	p.sees("[data-state=unreachable]")
	start(t, config)
	p.sees("tbody a", "teifi")
}

// A view draws by a timer, which must not outlive its stream and pass the view off as live again.
func TestAFailureJustAfterAnUpdateStaysInSight(t *testing.T) {
	p := start(t, coracle.Config{}).open("objects")
	p.sees(".kinds")
	evaluate[bool](p, `Promise.all([import("./parts/states.js"), import("./dom.js")]).then(([{ live }, { h, paced }]) => {
		document.body.append(live(new AbortController().signal, h("p"), async (signal, connected) => {
			paced(connected, signal)();
			setTimeout(() => { window.timerHasRun = true; });
			throw new Error("the stream has failed");
		}));
	}); return true`)
	p.await(`return window.timerHasRun === true`)
	p.sees("[data-state=other]", "the stream has failed")
}

func TestThePageCanStartAgainWithRenewedCredentials(t *testing.T) {
	c := start(t, coracle.Config{})
	refused := rest.AnonymousClientConfig(c.config)
	refused.BearerToken = "expired"
	var config atomic.Pointer[rest.Config]
	config.Store(refused)
	p := newPage(t)
	p.console = must(console.Start(t.Context(), console.Options{Connect: func() (*rest.Config, error) { return config.Load(), nil }}))(t)
	t.Cleanup(func() { check(t, p.console.Close()) })
	p.do(chromedp.Navigate(p.console.URL()))
	p.sees("[data-state=unauthorized]")
	config.Store(c.config)
	p.press("button", "Try again")
	p.sees(".act")
}

func TestOnAnotherServerTheRestWorks(t *testing.T) {
	binaries := testbed.Folder(t, "CORACLE_REFERENCE")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	server := must(testbed.Reference{Binaries: binaries, NoSync: true}.Start(ctx, t.TempDir()))(t)
	t.Cleanup(server.Kill)
	c := &caller{t: t, config: server.Config, kubeconfig: server.Kubeconfig}
	c.apply(c.configMap("owner", "labels: {tier: top}"))

	const owner = "resource=configmaps&namespace=default&name=owner"
	p := c.open("?ns=default")
	p.press(".kinds a", "ConfigMap1")
	p.sees("input[name=where]:disabled")
	p.submit("input[name=labels]", "tier=low")
	p.sees("[data-state=empty]")
	p.visit("object?" + owner + "&tab=edit")
	p.rewrite("tier: top", "tier: low")
	p.press("button", "Review")
	p.press("button", "Save")
	p.sees(".yaml > div", "tier: low", "coracle-console")
	p.sees(".inspector", "ConfigMap holds")
	p.visit("graph?" + owner)
	p.sees(".node", "owner")
	c.apply(c.configMap("child", "", "owner"))
	p.sees(".tree ul .node", "child")
	for _, view := range []string{"timeline", "requests", "object?" + owner + "&tab=revisions"} {
		p.visit(view)
		p.sees("[data-state=unsupported]", "Coracle")
	}
	p.shoot("unsupported")
	p.press("button", "Now")
	p.sees("#moment", "The past needs Coracle")
}

func TestEachViewFitsANarrowWindowInBothThemes(t *testing.T) {
	c := start(t, coracle.Config{Simulate: true})
	c.kubectl("create", "deployment", "a-deployment-whose-name-is-longer-than-the-window-is-wide", "--image=app")
	p := c.open("")
	p.do(chromedp.EmulateViewport(380, 760))
	background := func() string { return evaluate[string](p, `return getComputedStyle(document.body).backgroundColor`) }
	p.sees(".act")
	light := background()
	p.press("button", "Dark")
	p.do(chromedp.Reload())
	p.sees("button", "Light")
	if background() == light {
		t.Errorf("both themes have the background %s", light)
	}
	for _, view := range [][3]string{
		{"timeline", "timeline", ".act"}, {"kinds", "objects", ".kinds"}, {"table", "table?resource=pods", "tbody tr"},
		{"overview", "object?" + teifi, ".facts"}, {"yaml", "object?" + teifi + "&tab=yaml", ".yaml"},
		{"edit", "object?" + teifi + "&tab=edit", "textarea"}, {"revisions", "object?" + teifi + "&tab=revisions", ".diff"},
		{"graph", "graph?ns=default", ".tree ul ul .node"}, {"requests", "requests", "[data-state=empty]"},
	} {
		p.visit(view[1])
		p.sees(view[2])
		p.loses("[data-state=loading]")
		p.shoot("narrow-" + view[0])
		excess := evaluate[int](p, `return document.documentElement.scrollWidth - document.documentElement.clientWidth`)
		equal(t, "the width beyond the window of "+view[0], excess, 0)
	}
}
