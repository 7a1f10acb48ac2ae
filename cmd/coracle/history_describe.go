package main

import (
	"fmt"
	"time"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/printable"
)

// This file has the words for objects, times and authors that history, undo and store share.

func describe(ref history.Ref) string {
	if ref.Namespace == "" {
		return printable.Text(ref.Resource + "/" + ref.Name)
	}
	return printable.Text(fmt.Sprintf("%s/%s in %s", ref.Resource, ref.Name, ref.Namespace))
}

// localTime formats a time with the local zone, in a form that --since takes.
func localTime(t time.Time) string { return t.Local().Format(time.RFC3339) }

func describeAuthor(author history.Author) string {
	if author.Impersonator == "" {
		return printable.Text(author.User)
	}
	return printable.Text(author.Impersonator + " as " + author.User)
}

func describeTool(manager string) string {
	if manager == "" {
		return ""
	}
	return " with " + printable.Text(manager)
}

func describeCascade(act *history.Act) string {
	if act.Object == nil {
		return fmt.Sprintf("follows from the delete at revision %d", act.Revision)
	}
	return fmt.Sprintf("follows from the delete of %s at revision %d", describe(*act.Object), act.Revision)
}
