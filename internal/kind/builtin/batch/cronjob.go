package batch

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"
	_ "time/tzdata" // so that a CronJob's time zone gets one verdict on every machine

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

func cronJob(define.Environment) define.Behavior[batchv1.CronJob] {
	type scheduled = batchv1.CronJob
	return define.Behavior[scheduled]{
		Generation: true,
		Validate:   validateCronJob,
		Warnings: jobWarnings(field.NewPath("spec", "jobTemplate", "spec"), func(c *scheduled) *batchv1.JobSpec {
			return &c.Spec.JobTemplate.Spec
		}),
		// A write to the status may set any finalizer, so validateCronJob checks them for the other writes.
		PlainFinalizers: true,
		Defaults: func(c *scheduled) {
			defaultJobTemplate(&c.Spec.JobTemplate.Spec)
			define.OrDefault(&c.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
			define.OrNew(&c.Spec.Suspend, false)
			define.OrNew(&c.Spec.SuccessfulJobsHistoryLimit, 3)
			define.OrNew(&c.Spec.FailedJobsHistoryLimit, 1)
		},
		Columns: workloads.Columns(
			func(c *scheduled) workloads.Workload {
				return workloads.Workload{
					Selector: c.Spec.JobTemplate.Spec.Selector,
					Template: &c.Spec.JobTemplate.Spec.Template,
				}
			},
			define.TextColumn("Schedule", func(c *scheduled) string { return c.Spec.Schedule }),
			define.TextColumn("Timezone", func(c *scheduled) string {
				return define.ValueOr(c.Spec.TimeZone, define.None)
			}),
			define.TextColumn("Suspend", func(c *scheduled) string {
				return map[bool]string{true: "True", false: "False"}[*c.Spec.Suspend]
			}).WithType("boolean"),
			define.IntColumn("Active", func(c *scheduled) int { return len(c.Status.Active) }),
			define.TimedColumn("Last Schedule", func(c *scheduled) any {
				if c.Status.LastScheduleTime == nil {
					return define.None
				}
				return define.Age(*c.Status.LastScheduleTime)
			}),
		),
	}
}

func validateCronJob(_ context.Context, check *define.Checker, c, old *batchv1.CronJob) {
	// A Job's name is the CronJob's with a suffix of 11 characters, and must fit in a label value of 63.
	const maxName = 52
	if old == nil && len(c.Name) > maxName {
		check.At("metadata", "name").Invalid(c.Name, fmt.Sprintf("must be no more than %d characters", maxName))
	}
	check.Finalizers(c.Finalizers)
	check, spec := check.At("spec"), &c.Spec
	if strings.Contains(spec.Schedule, "TZ") {
		check.At("schedule").Invalid(spec.Schedule, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead")
	} else if check.At("schedule").NotEmpty(spec.Schedule) {
		if _, err := cron.ParseStandard(spec.Schedule); err != nil {
			check.At("schedule").Invalid(spec.Schedule, err.Error())
		}
	}
	if zone := spec.TimeZone; zone != nil && !isTimeZone(*zone) {
		check.At("timeZone").Invalid(*zone, "unknown time zone "+*zone)
	}
	define.OneOf(check.At("concurrencyPolicy"), spec.ConcurrencyPolicy,
		batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	define.NonNegative(check.At("startingDeadlineSeconds"), spec.StartingDeadlineSeconds)
	define.NonNegative(check.At("successfulJobsHistoryLimit"), spec.SuccessfulJobsHistoryLimit)
	define.NonNegative(check.At("failedJobsHistoryLimit"), spec.FailedJobsHistoryLimit)
	at, template := check.At("jobTemplate", "spec"), &spec.JobTemplate.Spec
	validateJobSpec(at, template)
	if template.Selector != nil {
		at.At("selector").Invalid(template.Selector, "`selector` will be auto-generated")
	}
	if ptr.Deref(template.ManualSelector, false) {
		at.Add(field.NotSupported(at.At("manualSelector").Path, true, []string{"nil", "false"}))
	}
}

// isTimeZone reports whether the tz database has the name. LoadLocation alone also takes "Local",
// and other spellings of a zone's path in the file system.
func isTimeZone(name string) bool {
	if path.Clean(name) != name || strings.EqualFold(name, "local") {
		return false
	}
	_, err := time.LoadLocation(name)
	return err == nil
}
