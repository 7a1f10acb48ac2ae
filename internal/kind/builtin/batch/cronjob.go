package batch

import (
	"context"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // so that a CronJob's time zone gets one verdict on every machine

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

func cronJob(define.Environment) define.Behavior[batchv1.CronJob] {
	type scheduled = batchv1.CronJob
	return define.Behavior[scheduled]{
		Generation: true,
		Validate:   validateCronJob,
		Defaults: func(c *scheduled) {
			pods.DefaultSpec(&c.Spec.JobTemplate.Spec.Template.Spec)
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
			define.TextColumn("Last Schedule", func(c *scheduled) string {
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
	check, spec := check.At("spec"), &c.Spec
	if strings.Contains(spec.Schedule, "TZ") {
		check.At("schedule").Invalid(spec.Schedule, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead")
	} else if check.At("schedule").NotEmpty(spec.Schedule) {
		if _, err := cron.ParseStandard(spec.Schedule); err != nil {
			check.At("schedule").Invalid(spec.Schedule, err.Error())
		}
	}
	if zone := spec.TimeZone; zone != nil {
		if _, err := time.LoadLocation(*zone); err != nil || *zone == "" || strings.EqualFold(*zone, "local") {
			check.At("timeZone").Invalid(*zone, "unknown time zone "+*zone)
		}
	}
	define.OneOf(check.At("concurrencyPolicy"), spec.ConcurrencyPolicy,
		batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	define.NonNegative(check.At("startingDeadlineSeconds"), spec.StartingDeadlineSeconds)
	define.NonNegative(check.At("successfulJobsHistoryLimit"), spec.SuccessfulJobsHistoryLimit)
	define.NonNegative(check.At("failedJobsHistoryLimit"), spec.FailedJobsHistoryLimit)
	at, template := check.At("jobTemplate", "spec"), &spec.JobTemplate.Spec
	validateJobSpec(at, template)
	pods.ValidateTemplate(at.At("template"), &template.Template)
	if template.Selector != nil {
		at.At("selector").Invalid(template.Selector, "`selector` will be auto-generated")
	}
}
