package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/coracle/coracle/shake"
)

// shakeExample explores all faults of the example operator, which runs as a program under its own RBAC.
func shakeExample(ctx context.Context, _ settings, dir string) (ours, _ []figure, err error) {
	const example = "github.com/coracle/coracle/examples/operator"
	operator := filepath.Join(dir, "operator")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", operator, example).CombinedOutput(); err != nil {
		return nil, nil, fmt.Errorf("build the operator: %w: %s", err, output)
	}
	listed, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", example).Output()
	if err != nil {
		return nil, nil, fmt.Errorf("find the operator's folder: %w", err)
	}
	source := strings.TrimSpace(string(listed))
	report, err := shake.Run(ctx, shake.Config{
		Operator: shake.Command(operator, "--webhook-host=127.0.0.1", "--webhook-port={webhook-port}"),
		Apply:    []string{filepath.Join(source, "config")}, Steps: filepath.Join(source, "steps"),
		User: "system:serviceaccount:default:site-operator",
	})
	if err != nil {
		return nil, nil, err
	}
	if len(report.Findings) > 0 {
		return nil, nil, fmt.Errorf("the correct operator has findings:\n%s", report)
	}
	whole := fmt.Sprintf("A shake of the example: %d of %d faults, %d at a time", report.Tried, report.Possible, report.Parallel)
	return []figure{
		{name: whole, value: report.Elapsed.Seconds(), unit: " s"},
		{name: "Its runs a minute", value: float64(report.Runs) / report.Elapsed.Minutes()},
		{name: "Coracle's own share of a run", value: 100 * report.OwnTime.Seconds() / report.RunTime.Seconds(), unit: "%"},
	}, nil, nil
}
