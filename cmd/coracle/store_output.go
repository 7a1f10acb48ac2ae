package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/printable"
)

// copyResult is what store copy prints.
type copyResult struct {
	Revision int64                   `json:"revision"`
	Damaged  []coracle.DamagedRecord `json:"damaged"`
}

func (r copyResult) text() string {
	if len(r.Damaged) == 0 {
		return fmt.Sprintf("Copied everything up to resourceVersion %d.\n", r.Revision)
	}
	return damagedText(r.Damaged) + fmt.Sprintf("Copied everything else up to resourceVersion %d.\n", r.Revision)
}

// finishReport prints a report, also one that an error has cut short, and returns the command's error.
// summarize gives the last line of the text, and tells whether the store is sound.
func finishReport(
	command *cobra.Command, report *coracle.StoreReport, err error, asJSON jsonFlag,
	summarize func(*coracle.StoreReport) (string, bool),
) error {
	if report == nil || (err != nil && report.Sound()) {
		return err
	}
	text := reportText(report)
	if err == nil {
		summary, sound := summarize(report)
		text += summary + "\n"
		if !sound {
			err = &exitError{status: damageStatus}
		}
	}
	var writeErr error
	if asJSON {
		writeErr = writeIndented(command.OutOrStdout(), report)
	} else {
		_, writeErr = fmt.Fprint(command.OutOrStdout(), text)
	}
	if writeErr != nil {
		return writeErr
	}
	return err
}

func checkSummary(report *coracle.StoreReport) (summary string, sound bool) {
	if report.Sound() {
		return fmt.Sprintf("Read %d records, and found no damage.", report.Records), true
	}
	return fmt.Sprintf("Read %d records. Damaged: %d. Other faults: %d. See coracle store repair --help.",
		report.Records, len(report.Damaged), len(report.Faults)), false
}

func repairSummary(report *coracle.StoreReport) (summary string, sound bool) {
	if report.Sound() {
		return checkSummary(report)
	}
	var deleted, kept int
	for _, record := range report.Damaged {
		if record.Deleted {
			deleted++
		} else if record.Kept != "" {
			kept++
		}
	}
	summary = fmt.Sprintf(
		"Read %d records. Set aside: %d. Objects deleted: %d. Damaged objects kept: %d. Faults left: %d.",
		report.Records, len(report.Damaged), deleted, kept, len(report.Faults))
	return summary, kept+len(report.Faults) == 0 && report.Credentials == ""
}

func reportText(report *coracle.StoreReport) string {
	var text strings.Builder
	text.WriteString(damagedText(report.Damaged))
	for _, fault := range report.Repaired {
		fmt.Fprintf(&text, "repaired: %s\n", printable.Text(fault))
	}
	for _, fault := range report.Faults {
		fmt.Fprintf(&text, "fault: %s\n", printable.Text(fault))
	}
	if report.Credentials != "" {
		fmt.Fprintf(&text, "credentials: %s; restore the store from a copy\n", printable.Text(report.Credentials))
	}
	if report.OldDatabase != "" {
		fmt.Fprintf(&text, "The database was rebuilt. The old file is %s.\n", printable.Text(report.OldDatabase))
	}
	text.WriteString(encryptionText(report.Encryption))
	if !report.Checksums {
		text.WriteString(
			"This store has no checksums until it is migrated, so a change that leaves well-formed JSON is not seen.\n")
	}
	return text.String()
}

func damagedText(records []coracle.DamagedRecord) string {
	var text strings.Builder
	for _, record := range records {
		state := "history"
		if record.Current {
			state = "current"
		}
		ref := history.Ref{Resource: record.Resource, Namespace: record.Namespace, Name: record.Name}
		fmt.Fprintf(&text, "%s, revision %d (%s): %s\n", describe(ref), record.Revision, state, record.Damage)
		if record.File != "" {
			fmt.Fprintf(&text, "  its bytes are in %s\n", printable.Text(record.File))
		}
		if record.Deleted {
			text.WriteString("  the object was deleted\n")
		}
		if record.Kept != "" {
			fmt.Fprintf(&text, "  the object was kept, as %s; replace it or delete it through the API\n", record.Kept)
		}
	}
	return text.String()
}
