package batch

import (
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
)

func TestIndexSets(t *testing.T) {
	set := parseIndexes("1,3-5,9,11-2147483646", 2_000_000_000).with([]int{0, 7, 4, 8})
	if got := set.String(); got != "0,1,3-5,7-9,11-1999999999" {
		t.Errorf("the set is %s", got)
	}
	if got := set.gaps(2_000_000_000, 5); !slices.Equal(got, []int{2, 6, 10}) {
		t.Errorf("it lacks %v", got)
	}
	if got := set.shared(parseIndexes("2-7", 10)); got != 4 {
		t.Errorf("it shares %d indexes with 2-7", got)
	}
	for index, want := range []bool{true, true, false, true, true, true, false, true} {
		if set.has(index) != want {
			t.Errorf("has(%d) should be %v", index, want)
		}
	}
}

func TestAroundAgreesWithStepping(t *testing.T) {
	// The clocks of Berlin go forward in this stretch, past 2:30.
	since := time.Date(2026, time.March, 20, 10, 0, 7, 0, time.UTC)
	for _, text := range []string{"*/7 * * * *", "30 2 * * *", "0 9-17 * * 1-5", "0 0 29 2 *", "0 0 30 2 *", "@every 90m"} {
		schedule, _, err := scheduleOf(&batchv1.CronJobSpec{Schedule: text, TimeZone: new("Europe/Berlin")})
		if err != nil {
			t.Fatal(err)
		}
		var wantLast time.Time
		wantNext := schedule.Next(since)
		for now := since; now.Before(since.AddDate(0, 0, 14)); now = now.Add(5*time.Hour + 1500*time.Millisecond) {
			for !wantNext.IsZero() && !wantNext.After(now) {
				wantLast, wantNext = wantNext, schedule.Next(wantNext)
			}
			if last, next := around(schedule, since, now); !last.Equal(wantLast) || !next.Equal(wantNext) {
				t.Fatalf("%q at %v: got %v and %v, want %v and %v", text, now, last, next, wantLast, wantNext)
			}
		}
	}
}
