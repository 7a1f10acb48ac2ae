package robustness

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// accounts are the objects between which transactions move money. One that is emptied is deleted.
	accounts          = "/apis/" + group + "/v1/accounts"
	accountsByBalance = queries + accounts + "?sortBy=.balance"
	transactions      = "/coracle/v1/transactions"
	// accountNames is how many accounts there can be, and money what they hold together.
	accountNames, money = 4, 100
	// beatsPerTransfer keeps the tellers to a small part of the traffic.
	beatsPerTransfer = 3
)

// audit is one reading of all accounts.
type audit struct {
	// how is the request, and objects what it found.
	how     string
	objects []gjson.Result
}

func accountStep(verb, name, rest string) string {
	return fmt.Sprintf(`{"verb":%q,"apiVersion":"%s/v1","kind":"Account","name":%q,%s}`, verb, group, name, rest)
}

func openingStep(name string, balance int64) string {
	return accountStep("create", name, fmt.Sprintf(
		`"object":{"apiVersion":"%s/v1","kind":"Account","metadata":{"name":%q},"balance":%d}`, group, name, balance))
}

// balanceStep gives an account a new balance, if it is still as it was read.
func balanceStep(read gjson.Result, balance int64) string {
	name, unchanged := read.Get("metadata.name").Str, `"resourceVersion":`+read.Get("metadata.resourceVersion").Raw
	if balance == 0 {
		return accountStep("delete", name, unchanged)
	}
	return accountStep("patch", name, fmt.Sprintf(`%s,"patch":{"balance":%d}`, unchanged, balance))
}

func transactionOf(steps ...string) string { return `{"steps":[` + strings.Join(steps, ",") + `]}` }

// openAccounts returns the revision from which on the accounts hold all the money.
func (c *cluster) openAccounts() int64 {
	c.replicas[0].insist("POST", crdsPath, definition("Account", ".balance"))
	opening := transactionOf(openingStep("a0", money/2), openingStep("a1", money/2))
	return c.replicas[0].insist("POST", transactions, opening).get("firstRevision").Int()
}

// tell makes random transfers, and between them reads the accounts in every way that there is.
func (c *client) tell(ctx context.Context, opened int64) {
	for beat := 0; c.nextBeat(ctx); beat++ {
		if beat%beatsPerTransfer != 0 {
			continue
		}
		current := c.ask(ctx, "GET", accounts, "")
		if current.code != http.StatusOK {
			continue
		}
		objects := current.get("items").Array()
		c.noteAudit("a list", objects)
		c.transfer(ctx, objects)
		// About half of the recent revisions of the accounts lie within a transaction.
		recent := opened
		if len(objects) > 0 {
			recent = max(opened, objects[c.random.IntN(len(objects))].Get("metadata.resourceVersion").Int()-c.random.Int64N(2))
		}
		switch c.random.IntN(5) {
		case 0:
			c.auditPages(ctx, accounts+"?", "")
		case 1:
			c.auditPages(ctx, accounts+"?", fmt.Sprint("&resourceVersionMatch=Exact&resourceVersion=", recent))
		case 2:
			c.auditPages(ctx, fmt.Sprint(past, recent, accounts, "?"), "")
		case 3:
			c.auditPages(ctx, accountsByBalance+"&", "")
		default:
			c.auditInitialEvents(ctx)
		}
	}
}

func (c *client) transfer(ctx context.Context, objects []gjson.Result) {
	if len(objects) == 0 {
		return
	}
	from, to := objects[c.random.IntN(len(objects))], fmt.Sprint("a", c.random.IntN(accountNames))
	held := from.Get("balance").Int()
	if to == from.Get("metadata.name").Str || held <= 0 {
		return
	}
	amount := min(held, 1+c.random.Int64N(money/2))
	credit := openingStep(to, amount)
	for _, object := range objects {
		if object.Get("metadata.name").Str == to {
			credit = balanceStep(object, object.Get("balance").Int()+amount)
		}
	}
	got := c.ask(ctx, "POST", transactions, transactionOf(balanceStep(from, held-amount), credit))
	if got.code == http.StatusOK {
		c.transferred.Add(1)
	}
}

// auditPages asks a different replica for each account. The path is ready for a further parameter.
func (c *client) auditPages(ctx context.Context, path, query string) {
	how := path + query
	var objects []gjson.Result
	for {
		page := c.ask(ctx, "GET", path+"limit=1"+query, "")
		if page.code != http.StatusOK {
			return
		}
		objects = append(objects, page.get("items").Array()...)
		token := page.get("metadata.continue").Str
		if token == "" {
			c.noteAudit(how, objects)
			return
		}
		query = "&continue=" + token
	}
}

func (c *client) auditInitialEvents(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, c.reads.current())
	defer cancel()
	const query = "?watch=1&allowWatchBookmarks=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan"
	response, err := c.endpoint().open(ctx, "GET", accounts+query, "")
	if err != nil {
		return
	}
	defer func() { _ = response.Body.Close() }()
	var objects []gjson.Result
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		switch event := gjson.Parse(lines.Text()); {
		case !gjson.Valid(event.Raw):
			return // the connection was cut
		case event.Get("type").Str == "ADDED":
			objects = append(objects, event.Get("object"))
		case event.Get("type").Str == "BOOKMARK":
			c.noteAudit("the initial events", objects)
			return
		default:
			return
		}
	}
}

func (r *run) noteAudit(how string, objects []gjson.Result) {
	r.record(func(h *history) { h.audits = append(h.audits, audit{how, objects}) })
}

func (r *run) awaitTransfer() {
	r.t.Helper()
	before := r.transferred.Load()
	eventually(r.t, "a transfer succeeds", func() bool { return r.transferred.Load() > before })
}

// checkBalanced holds every reading of the accounts to the same sum.
func checkBalanced(h *history) error {
	if len(h.audits) == 0 {
		return errors.New("the accounts were never read")
	}
	for _, each := range h.audits {
		var sum int64
		for _, object := range each.objects {
			sum += object.Get("balance").Int()
		}
		if sum != money {
			return fmt.Errorf("%s shows %d in place of %d: %v", each.how, sum, money, each.objects)
		}
	}
	return nil
}

// dropLastStep is the breakage of a server that commits a part of a transaction.
func dropLastStep(request *http.Request) {
	if request.URL.Path != transactions {
		return
	}
	body, _ := io.ReadAll(request.Body) // it is in memory
	half := transactionOf(gjson.GetBytes(body, "steps.0").Raw)
	request.Body, request.ContentLength, request.GetBody = io.NopCloser(strings.NewReader(half)), int64(len(half)), nil
}
