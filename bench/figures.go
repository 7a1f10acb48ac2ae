package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coracle/coracle/internal/testbed"
)

const perSecond = "/s"

// figure is one measurement. More is better for a rate, and less for anything else.
type figure struct {
	name  string
	value float64
	unit  string
}

func duration(name string, d time.Duration) figure {
	return figure{name, float64(d) / float64(time.Millisecond), " ms"}
}

func rate(name string, count int, d time.Duration) figure {
	return figure{name, float64(count) / d.Seconds(), perSecond}
}

// memory adds up the resident memory of a server's processes.
func memory(ctx context.Context, name string, server *testbed.Server) (figure, error) {
	total := figure{name: name, unit: " MB"}
	for _, process := range server.Processes {
		output, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(process.Process.Pid)).Output()
		if err != nil {
			return total, fmt.Errorf("ps: %w", err)
		}
		kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
		if err != nil {
			return total, err
		}
		total.value += kibibytes * 1024 / 1e6
	}
	return total, nil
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
	fmt.Println("| Measure | Coracle | Reference | Times better |\n|---|--:|--:|--:|")
}

func printRows(ours, theirs []figure) {
	for i, our := range ours {
		ratio := theirs[i].value / our.value
		if our.unit == perSecond {
			ratio = 1 / ratio
		}
		fmt.Printf("| %s | %s | %s | %.1f |\n", our.name, our, theirs[i], ratio)
	}
}

func (f figure) String() string {
	if f.value < 100 {
		return fmt.Sprintf("%.1f%s", f.value, f.unit)
	}
	return fmt.Sprintf("%.0f%s", f.value, f.unit)
}
