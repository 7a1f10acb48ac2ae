package main

import (
	"fmt"
	"slices"
	"time"
)

const perSecond = "/s"

// figure is one measurement. More is better for a rate, and less for anything else.
type figure struct {
	name  string
	value float64
	unit  string
	// slowest, if set, is the 99th percentile of the calls' times.
	slowest time.Duration
	// processor, if set, is the server's processor time for each call.
	processor time.Duration
}

func duration(name string, d time.Duration) figure {
	return figure{name: name, value: float64(d) / float64(time.Millisecond), unit: " ms"}
}

func rate(name string, count int, d time.Duration) figure {
	return figure{name: name, value: float64(count) / d.Seconds(), unit: perSecond}
}

func times(name string, a, b figure) figure {
	return figure{name: name, value: a.value / b.value, unit: "×"}
}

// medians returns the median of each figure over several runs.
func medians(runs [][]figure) []figure {
	middle := slices.Clone(runs[0])
	for i := range middle {
		var values []float64
		for _, run := range runs {
			values = append(values, run[i].value)
		}
		slices.Sort(values)
		middle[i].value = values[len(values)/2]
	}
	return middle
}

func printHeader() {
	fmt.Println("| Measure | Coracle | kube-apiserver | Times better | Processor time for each | Times less |")
	fmt.Println("|---|--:|--:|--:|--:|--:|")
}

// printRows returns a bar for each figure that both sides have.
func printRows(ours, theirs []figure) (bars []bar) {
	for i, our := range ours {
		if theirs == nil {
			fmt.Printf("| %s | %s | | | %s |\n", our.name, our, processorCells(our.processor, 0))
			continue
		}
		ratio := theirs[i].value / our.value
		if our.unit == perSecond {
			ratio = 1 / ratio
		}
		fmt.Printf("| %s | %s | %s | %.1f | %s |\n", our.name, our, theirs[i], ratio, processorCells(our.processor, theirs[i].processor))
		bars = append(bars, bar{our.name, ratio})
	}
	return bars
}

func processorCells(ours, theirs time.Duration) string {
	switch {
	case ours == 0:
		return "|"
	case theirs == 0:
		return fmt.Sprintf("%s |", duration("", ours))
	}
	return fmt.Sprintf("%s against %s | %.1f", duration("", ours), duration("", theirs), theirs.Seconds()/ours.Seconds())
}

func (f figure) String() string {
	decimals := 0
	for _, below := range []float64{100, 10, 0.2} {
		if f.value < below {
			decimals++
		}
	}
	text := fmt.Sprintf("%.*f%s", decimals, f.value, f.unit)
	if f.slowest > 0 {
		text += fmt.Sprintf(" (p99 %s)", duration("", f.slowest))
	}
	return text
}
