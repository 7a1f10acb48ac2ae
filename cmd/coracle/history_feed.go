package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/simulated"
)

// feedPrinter prints the pages of a feed as they come, and sums up what they say of themselves.
type feedPrinter struct {
	*pastRun
	follow bool
	// summary has no changes.
	summary history.Feed
	printed int
	// widths are those of the table's columns so far, so that a later page lines up with the earlier ones.
	widths [len(feedLine{}) - 1]int
}

// feedLine has the cells of a line of the table.
type feedLine [7]string

func (r *pastRun) printFeed(ctx context.Context, limits history.Options, follow bool) (err error) {
	const perPage = 1000
	options := history.FeedOptions{
		Resource: r.ref.Resource, Namespace: r.ref.Namespace, Name: r.ref.Name, By: r.by, Status: r.status,
		Since: history.Moment(r.since.String()), Until: history.Moment(r.until.String()), Limit: perPage,
	}
	if limits.Before > 0 {
		options.Until = history.AtRevision(max(limits.Before-1, 1))
	}
	p := &feedPrinter{pastRun: r, follow: follow}
	if r.since.IsZero() || r.command.Flags().Changed("limit") {
		err = p.printLatest(ctx, options, limits.Limit)
	} else {
		err = p.printAll(ctx, options)
	}
	if err != nil {
		return err
	}
	p.printNotes()
	if follow {
		options.Since = history.AtRevision(p.summary.Revision)
		return p.printFollowing(ctx, options)
	}
	if r.json {
		err = p.endDocument()
	}
	if p.summary.Incomplete && !r.since.IsZero() {
		err = errors.Join(err, errors.New("these are not all the changes since then; "+p.reach()))
	}
	return err
}

func (p *feedPrinter) reach() string {
	// Rounding up gives a time that is within history.
	return "history reaches back only to " + localTime(p.summary.ReachesBack.Truncate(time.Second).Add(time.Second))
}

// add takes note of a page. The span ends at the revision of the first.
func (p *feedPrinter) add(page *history.Feed) {
	p.summary.Revision = cmp.Or(p.summary.Revision, page.Revision)
	p.summary.Folded += page.Folded
	p.summary.Restricted = p.summary.Restricted || page.Restricted
	p.summary.Incomplete = p.summary.Incomplete || page.Incomplete
	p.summary.Thinned = p.summary.Thinned || page.Thinned
	p.summary.ReachesBack = page.ReachesBack
}

func (p *feedPrinter) printAll(ctx context.Context, options history.FeedOptions) error {
	for more := true; more; more = options.Continue != "" {
		page, err := p.client.Feed(ctx, options)
		if err != nil {
			return err
		}
		p.add(page)
		if err := p.print(page.Changes); err != nil {
			return err
		}
		options.Continue = page.Continue
	}
	return nil
}

func (p *feedPrinter) printLatest(ctx context.Context, options history.FeedOptions, limit int) error {
	var latest []history.Change
	progress, perPage := newProgressLine(p.command), options.Limit
	options.NewestFirst = true
	for more := true; more; more = options.Continue != "" && len(latest) < limit {
		options.Limit = min(limit-len(latest), perPage)
		page, err := p.client.Feed(ctx, options)
		progress.clear()
		if err != nil {
			return err
		}
		p.add(page)
		latest, options.Continue = append(latest, page.Changes...), page.Continue
		progress.show("searching: %d found", len(latest))
	}
	progress.clear()
	p.summary.Continue = options.Continue
	slices.Reverse(latest)
	if options.Continue != "" && !bool(p.json) {
		p.command.PrintErrf("There may be older changes; add --since, or --before %d.\n", latest[0].Revision)
	}
	return p.print(latest)
}

// printFollowing goes on until it is interrupted, which is no failure.
func (p *feedPrinter) printFollowing(ctx context.Context, options history.FeedOptions) error {
	for page, err := range p.client.Follow(ctx, options) {
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		if page.Restricted && !p.summary.Restricted {
			p.command.PrintErrln("Your rights have changed; only the changes that you may read are shown.")
		}
		p.add(page)
		if page.Incomplete {
			p.command.PrintErrf("Some changes were missed: %s.\n", p.reach())
		}
		if err := p.print(page.Changes); err != nil {
			return err
		}
	}
	return nil
}

// printNotes tells a person what the list leaves out. A document of JSON says so itself.
func (p *feedPrinter) printNotes() {
	if bool(p.json) && !p.follow {
		return
	}
	note := func(applies bool, text string) {
		if applies {
			p.command.PrintErrln(text)
		}
	}
	scope := printable.Text(cmp.Or(p.ref.Resource, "anything"))
	if p.ref.Namespace != "" {
		scope += " in the namespace " + printable.Text(p.ref.Namespace) + "; for all namespaces, add -A"
	}
	note(p.printed == 0 && !p.follow, "No such changes to "+scope+".")
	note(p.summary.Folded > 0, "Folded away: "+plural.Count(p.summary.Folded, "status-only write")+". To see them, add --status.")
	note(p.summary.Restricted, "Only the changes that you may read are shown.")
	note(p.summary.Thinned, "History has been full, so some of the simulation's own writes may be missing.")
	note(p.summary.Incomplete && (p.follow || p.since.IsZero()), "Older changes are no longer kept: "+p.reach()+".")
}

func (p *feedPrinter) print(changes []history.Change) error {
	if p.json {
		return p.printJSON(changes)
	}
	var lines []feedLine
	if p.printed == 0 && len(changes) > 0 {
		lines = append(lines, feedLine{"REVISION", "TIME", "WHO", "TOOL", "CHANGE", "OBJECT", "DETAILS"})
	}
	// together has the transactions with changes to several objects.
	together := map[int64]bool{}
	for i := 1; i < len(changes); i++ {
		if changes[i].Transaction == changes[i-1].Transaction && changes[i].Ref != changes[i-1].Ref {
			together[changes[i].Transaction] = changes[i].Transaction != 0
		}
	}
	for _, change := range changes {
		lines = append(lines, feedRow(change, together[change.Transaction]))
	}
	p.printed += len(changes)
	return p.printLines(lines)
}

func (p *feedPrinter) printLines(lines []feedLine) error {
	// A longer cell pushes the rest of its own line aside, and does not widen all others.
	const widest = 60
	for _, line := range lines {
		for column, width := range p.widths {
			p.widths[column] = max(width, min(utf8.RuneCountInString(line[column]), widest))
		}
	}
	var text bytes.Buffer
	for _, line := range lines {
		for column, width := range p.widths {
			fmt.Fprintf(&text, "%-*s  ", width, line[column])
		}
		text.WriteString(line[len(p.widths)] + "\n")
	}
	_, err := text.WriteTo(p.command.OutOrStdout())
	return err
}

// feedRow names, for the server's part of a cascade, who began it. A client that takes off a finalizer is named itself.
func feedRow(change history.Change, inTransaction bool) feedLine {
	author, operation := change.Author, string(change.Operation)
	var details []string
	if change.Terminating && change.Operation == history.Updated {
		operation = "terminating"
	} else if len(change.Fields) > 0 {
		details = append(details, printable.Text(strings.Join(change.Fields, ", ")))
	}
	if change.Verb == "undo" && change.Operation == history.Created {
		operation = "restored"
	}
	switch act := change.BegunBy; {
	case act != nil && (change.User == user.APIServerUser || change.User == simulated.User):
		author = act.Author
		details = append(details, describeCascade(act))
	case act != nil:
		details = append(details, describeCascade(act)+", by "+describeAuthor(act.Author))
	case inTransaction:
		details = append(details, fmt.Sprintf("transaction %d", change.Transaction))
	}
	return feedLine{
		fmt.Sprint(change.Revision), localTime(change.Time), describeAuthor(author),
		printable.Text(cmp.Or(author.Manager, "-")), operation, describe(change.Ref), cmp.Or(strings.Join(details, "; "), "-"),
	}
}

// printJSON writes a line for each change. Unless the feed is followed, they are the elements of one document.
func (p *feedPrinter) printJSON(changes []history.Change) error {
	var text bytes.Buffer
	for _, change := range changes {
		line, err := json.Marshal(change)
		if err != nil {
			return err
		}
		switch {
		case p.follow:
			line = append(line, '\n')
		case p.printed == 0:
			text.WriteString(`{"changes":[` + "\n")
		default:
			text.WriteString(",\n")
		}
		text.Write(line)
		p.printed++
	}
	_, err := jsonWriter{p.command.OutOrStdout()}.Write(text.Bytes())
	return err
}

// endDocument writes the rest of the history.Feed that printJSON has begun.
func (p *feedPrinter) endDocument() error {
	p.summary.Changes = []history.Change{}
	text, err := json.Marshal(p.summary)
	if err != nil {
		return err
	}
	if p.printed > 0 {
		text = append([]byte("\n"), bytes.TrimPrefix(text, []byte(`{"changes":[`))...)
	}
	_, err = fmt.Fprintf(p.command.OutOrStdout(), "%s\n", text)
	return err
}
