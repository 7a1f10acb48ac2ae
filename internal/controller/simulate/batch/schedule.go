package batch

import (
	"sort"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// scheduleOf returns a CronJob's schedule and its time zone. A cluster's default is the zone of its controller
// manager, which is nearly always UTC, so the zone of this machine plays no part.
func scheduleOf(spec *batchv1.CronJobSpec) (cron.Schedule, *time.Location, error) {
	zone, err := time.LoadLocation(ptr.Deref(spec.TimeZone, "UTC"))
	if err != nil {
		return nil, nil, err
	}
	schedule, err := cron.ParseStandard(spec.Schedule)
	if fields, isCalendar := schedule.(*cron.SpecSchedule); isCalendar && fields.Location == time.Local {
		fields.Location = zone
	}
	return schedule, zone, err
}

// around returns the last time of a schedule that is after since and not after now, and the first that is after both.
// Each is zero if there is none. The work does not grow with the number of times that were missed.
func around(schedule cron.Schedule, since, now time.Time) (last, next time.Time) {
	first := schedule.Next(since)
	if first.After(now) {
		return time.Time{}, first
	}
	if every, isInterval := schedule.(cron.ConstantDelaySchedule); isInterval {
		late := (now.Unix() - since.Unix()) % int64(every.Delay/time.Second)
		last = time.Unix(now.Unix()-late, 0)
		return last, last.Add(every.Delay)
	}
	// A schedule can only be asked for its next time, so search backwards for the latest second that has one by now.
	// No schedule that has any times goes without one for longer than from one leap day to the next.
	const longestGap = 9 * 365 * 24 * 60 * 60
	nextFrom := func(secondsAgo int) time.Time {
		return schedule.Next(now.Add(-time.Duration(secondsAgo) * time.Second))
	}
	seconds := int(min(now.Unix()-since.Unix(), longestGap))
	found := sort.Search(seconds+1, func(secondsAgo int) bool {
		due := nextFrom(secondsAgo)
		return !due.IsZero() && !due.After(now)
	})
	if found <= seconds {
		last = nextFrom(found)
	}
	return last, schedule.Next(now)
}
