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
	// slowest, if set, is the 99th percentile of the calls' times.
	slowest time.Duration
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

// meter gathers figures. After its first error it measures nothing.
type meter struct {
	ctx     context.Context
	figures []figure
	err     error
}

func (m *meter) add(figures ...figure) { m.figures = append(m.figures, figures...) }

// calls makes count calls from some clients, and returns how long all took, and the times of each in order.
func (m *meter) calls(clients, count int, call func(ctx context.Context, i int) error) (total time.Duration, each []time.Duration) {
	each = make([]time.Duration, count)
	if m.err == nil {
		total, m.err = timed(m.ctx, clients, count, func(ctx context.Context, i int) error {
			began := time.Now()
			defer func() { each[i] = time.Since(began) }()
			return call(ctx, i)
		})
	}
	slices.Sort(each)
	return total, each
}

func (m *meter) throughput(name string, clients, count int, call func(ctx context.Context, i int) error) figure {
	total, each := m.calls(clients, count, call)
	f := rate(name, count, total)
	f.slowest = each[count*99/100]
	return f
}

// latency is the median time of one client's calls.
func (m *meter) latency(name string, count int, call func(ctx context.Context, i int) error) figure {
	_, each := m.calls(1, count, call)
	f := duration(name, each[count/2])
	if count >= 100 {
		f.slowest = each[count*99/100]
	}
	return f
}

func (m *meter) once(name string, do func() error) figure {
	return m.latency(name, 1, func(context.Context, int) error { return do() })
}

func (m *meter) memory(name string, server *testbed.Server) (f figure) {
	if m.err == nil {
		f, m.err = memory(m.ctx, name, server)
	}
	return f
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

// printRows returns a bar for each figure that both sides have.
func printRows(ours, theirs []figure) (bars []bar) {
	for i, our := range ours {
		if theirs == nil {
			fmt.Printf("| %s | %s | | |\n", our.name, our)
			continue
		}
		ratio := theirs[i].value / our.value
		if our.unit == perSecond {
			ratio = 1 / ratio
		}
		fmt.Printf("| %s | %s | %s | %.1f |\n", our.name, our, theirs[i], ratio)
		bars = append(bars, bar{our.name, ratio})
	}
	return bars
}

func (f figure) String() string {
	text := fmt.Sprintf("%.0f%s", f.value, f.unit)
	if f.value < 10 {
		text = fmt.Sprintf("%.2f%s", f.value, f.unit)
	} else if f.value < 100 {
		text = fmt.Sprintf("%.1f%s", f.value, f.unit)
	}
	if f.slowest > 0 {
		text += fmt.Sprintf(" (p99 %s)", duration("", f.slowest))
	}
	return text
}
