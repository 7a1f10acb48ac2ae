package controller

import (
	"testing"
	"time"
)

func TestEventsExpireByTheClock(t *testing.T) {
	const count = 2*batchObjects + 10
	w := runningWorld(t)
	w.fill("v1 Event", "e", count, "", `"involvedObject":{"kind":"Pod","namespace":"a","name":"p"}`)
	w.pass(59 * time.Minute)
	want(t, "events before their end", w.count("v1 Event"), count)
	w.pass(time.Hour)
	want(t, "events after it", w.count("v1 Event"), 0)
}

func TestRetention(t *testing.T) {
	now := time.Unix(1000, 0)
	kept := Config{WatchWindow: time.Second, History: time.Minute}.retention(now)
	want(t, "windows", []int64{kept.WatchSince.Unix(), kept.HistorySince.Unix()}, []int{999, 940})
	want(t, "no history", Config{}.retention(now).HistorySince.IsZero(), true)
}
