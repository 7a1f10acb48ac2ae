package shake_test

import (
	"context"
	"fmt"
	"time"

	"github.com/coracle/coracle/internal/testbed/copier"
	"github.com/coracle/coracle/shake"
)

// This operator makes two copies of a ConfigMap, and takes the first as proof of the second.
func ExampleRun() {
	report, err := shake.Run(context.Background(), shake.Config{
		Operator: func(ctx context.Context, env shake.Environment) error {
			return copier.Copier{Hasty: true}.Run(ctx, env.Config)
		},
		Steps:     "testdata/samples",
		Faults:    []shake.FaultKind{shake.Kill},
		MaxFaults: 1,
		Patience:  4 * time.Second,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, finding := range report.Findings {
		fmt.Println(finding.Fault.Description)
		fmt.Println(finding.Summary)
	}
	// Output:
	// In "notes.yaml", the operator was killed just after its create of configmaps default/notes-first, and started again.
	// configmaps default/notes-second is missing
}
