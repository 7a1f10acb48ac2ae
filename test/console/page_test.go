package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/console"
)

// finder defines find, which returns the visible elements of a selector that have all of some texts.
const finder = `const find = (selector, texts) => [...document.querySelectorAll(selector)].filter(element =>
	element.checkVisibility() && texts.every(text => element.textContent.includes(text)));`

// page is a window of the browser. It is worked by the keyboard, so each test also shows that this can be done.
type page struct {
	t       *testing.T
	ctx     context.Context
	console *console.Console
}

// newPage opens a window. An exception, or anything that the content security policy stops, fails the test.
func newPage(t *testing.T) *page {
	t.Helper()
	parent, err := browser()
	if errors.Is(err, errNoBrowser) {
		t.Skip(err)
	}
	check(t, err)
	ctx, closeWindow := chromedp.NewContext(parent, chromedp.WithNewWindow(true))
	p := &page{t: t, ctx: ctx}
	p.do(chromedp.EmulateViewport(1280, 800))
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// Those of the network are what the tests of an outage cause.
			if !strings.Contains(message.String(), "net::ERR_") {
				t.Errorf("the browser says: %s", message)
			}
		}
	})
	t.Cleanup(func() {
		closeWindow()
		listening.Wait()
	})
	return p
}

// open starts a console for a caller, and shows one of its views.
func (c *caller) open(view string) *page {
	c.t.Helper()
	p := newPage(c.t)
	connect := func() (*rest.Config, error) { return c.config, nil }
	p.console = must(console.Start(c.t.Context(), console.Options{Connect: connect, Namespace: "default"}))(c.t)
	c.t.Cleanup(func() { check(c.t, p.console.Close()) })
	p.do(chromedp.Navigate(p.console.URL() + "#/" + view))
	return p
}

func (p *page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	check(p.t, chromedp.Do(p.ctx, actions...))
}

// evaluate runs the body of a function, which gets the values as args.
func evaluate[T any](p *page, body string, args ...any) T {
	p.t.Helper()
	script := fmt.Sprintf("((...args) => { %s %s })(...%s ?? [])", finder, body, must(json.Marshal(args))(p.t))
	return must(chromedp.Run(p.ctx, chromedp.Evaluate[T](script)))(p.t)
}

func (p *page) await(body string, args ...any) {
	p.t.Helper()
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); !evaluate[bool](p, body, args...); <-ticker.C {
		if time.Now().After(deadline) {
			p.shoot("failure-" + p.t.Name())
			p.t.Fatalf("the page never came to %s with %q; it shows:\n%s", body, args, evaluate[string](p, "return document.body.innerText"))
		}
	}
}

// visit goes to a view as a link does, and waits until the old one has gone.
func (p *page) visit(view string) {
	p.t.Helper()
	p.await(`return document.querySelector(".bar") !== null`)
	evaluate[bool](p, `window.left = document.querySelector("main"); location.hash = args[0]; return true`, "#/"+view)
	p.await(`return !window.left.isConnected`)
}

// sees waits for an element that has all the texts.
func (p *page) sees(selector string, texts ...string) {
	p.t.Helper()
	p.await(`return find(args[0], args[1] ?? []).length > 0`, selector, texts)
}

// loses waits until there is no such element.
func (p *page) loses(selector string, texts ...string) {
	p.t.Helper()
	p.await(`return find(args[0], args[1] ?? []).length === 0`, selector, texts)
}

// texts returns those of the visible elements, joined by "|".
func (p *page) texts(selector string) string {
	p.t.Helper()
	return evaluate[string](p, `return find(args[0], []).map(element => element.textContent).join("|")`, selector)
}

func (p *page) focus(selector string, texts ...string) {
	p.t.Helper()
	p.await(`const [found] = find(args[0], args[1] ?? []); found?.focus(); return found === document.activeElement`, selector, texts)
}

// press works the first control that has all the texts.
func (p *page) press(selector string, texts ...string) {
	p.t.Helper()
	p.focus(selector, texts...)
	p.do(chromedp.KeyEvent(kb.Enter))
}

// fill replaces the text of a field.
func (p *page) fill(selector, text string) {
	p.t.Helper()
	p.focus(selector)
	evaluate[bool](p, `document.activeElement.select(); return true`)
	must(chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}))(p.t)
}

func (p *page) submit(selector, text string) {
	p.t.Helper()
	p.fill(selector, text)
	p.do(chromedp.KeyEvent(kb.Enter))
}

func (p *page) typed() string {
	p.t.Helper()
	p.sees("textarea")
	return evaluate[string](p, `return document.querySelector("textarea").value`)
}

// rewrite replaces a part of the editor's text.
func (p *page) rewrite(old, replacement string) {
	p.t.Helper()
	text := p.typed()
	if !strings.Contains(text, old) {
		p.t.Fatalf("the editor has no %q in:\n%s", old, text)
	}
	p.fill("textarea", strings.Replace(text, old, replacement, 1))
}

// lacks fails if the document has a text anywhere, visible or not.
func (p *page) lacks(texts ...string) {
	p.t.Helper()
	document := evaluate[string](p, `return document.documentElement.outerHTML`)
	for _, text := range texts {
		if strings.Contains(document, text) {
			p.t.Errorf("%s has %q", evaluate[string](p, `return location.hash`), text)
		}
	}
}

// shoot saves a picture, if the flag asks for them.
func (p *page) shoot(name string) {
	p.t.Helper()
	if *screenshots != "" {
		picture := must(chromedp.Run(p.ctx, chromedp.CaptureScreenshot()))(p.t)
		check(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
