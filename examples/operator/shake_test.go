package main

import (
	"cmp"
	"context"
	"flag"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/coracle/coracle/coracletest"
	"github.com/coracle/coracle/shake"
)

var disturbedRuns = flag.Int("disturbed-runs", 0, "try all faults on the correct operator, again and again, until this many were tried")

// inProcess returns an operator that starts a new manager for each of its lives.
func inProcess(factory reconcilerFactory) shake.Operator {
	return func(ctx context.Context, env shake.Environment) error {
		logger := logr.FromSlogHandler(slog.NewTextHandler(env.Log, nil))
		serving := webhook.Options{Host: env.WebhookHost, Port: env.WebhookPort, CertDir: env.CertDir}
		manager, err := newManager(env.Config, logger, serving, factory)
		if err != nil {
			return err
		}
		return manager.Start(ctx)
	}
}

func TestShakeFindsNothingInTheCorrectOperator(t *testing.T) {
	t.Parallel()
	config := shake.Config{Operator: inProcess(newReconciler), Apply: []string{"config"}, Steps: "steps", User: operatorAccount}
	if *disturbedRuns == 0 {
		config.MaxFaults = 14
	}
	tried := 0
	for !t.Failed() && (tried == 0 || tried < *disturbedRuns) {
		tried += shake.Test(t, config).Tried
	}
	t.Logf("%d faults were tried", tried)
}

func TestShakeFindsEachPlantedBug(t *testing.T) {
	t.Parallel()
	publish, withdraw := (*variant).publish, (*variant).withdraw
	for _, bug := range []struct {
		name     string
		operator reconcilerFactory
		fault    shake.FaultKind
		// steps are by default those of the correct operator. faults is how many it takes to reach the bug, with some to spare.
		steps  string
		faults int
		// want is part of a difference.
		want string
	}{
		{
			name: "two writes taken for one", operator: plant((*variant).listOnlyNewPages, withdraw),
			fault: shake.Kill, faults: 3, want: "configmaps default/site-directory is missing",
		},
		{
			name: "a clean-up that cannot be repeated", operator: plant(publish, (*variant).insistOnPage),
			fault: shake.Kill, steps: "testdata/moving", faults: 6, want: "default/home is stuck in deletion",
		},
		{
			name: "a create that is retried", operator: plant((*variant).retryCreate, withdraw),
			fault: shake.LoseAnswer, faults: 3, want: "configmaps default/home-log-* is doubled",
		},
		{
			name: "a write that is not retried", operator: plant((*variant).reportOnce, withdraw),
			fault: shake.Fail, faults: 5, want: "default/home has status.observedGeneration",
		},
		{
			name: "a conflict that is ignored", operator: plant(publish, (*variant).ignoreConflict),
			fault: shake.Conflict, steps: "testdata/moving", faults: 4, want: "site-directory has data.www.example.com = default/home",
		},
		{
			name: "a cache that is trusted", operator: plant((*variant).trustCache, withdraw),
			fault: shake.Lag, faults: 3, want: "configmaps default/home-log-* is doubled",
		},
		{
			name: "a clean-up without a finalizer", operator: withoutFinalizer,
			fault: shake.Hide, steps: "testdata/moving", want: "site-directory has data.www.example.com = default/home",
		},
		{
			name: "a delete by name", operator: plant(publish, (*variant).deleteByName),
			fault: shake.Past, steps: "testdata/moving", faults: 10, want: "configmaps default/home-page was destroyed",
		},
		{
			name: "pruning by an earlier spec", operator: plant((*variant).pruneLongerPage, withdraw),
			fault: shake.Skew, want: "configmaps default/home-page was destroyed",
		},
		{
			name: "a delete that ignores the owner", operator: plant(publish, (*variant).emptyBeforeDelete),
			fault: shake.Past, steps: "testdata/moving", faults: 8, want: "configmaps default/home-page was destroyed",
		},
	} {
		t.Run(bug.name, func(t *testing.T) {
			t.Parallel()
			t.Run("passes an ordinary test", func(t *testing.T) {
				server := coracletest.Start(t)
				createAndDeleteSite(t, startOperator(t, server, server.RESTConfig(), bug.operator))
			})
			report, err := shake.Run(t.Context(), shake.Config{
				Operator: inProcess(bug.operator), Apply: []string{"config"}, Steps: cmp.Or(bug.steps, "steps"),
				Faults: []shake.FaultKind{bug.fault}, MaxFaults: bug.faults, Patience: 6 * time.Second,
			})
			check(t, err)
			t.Log(report)
			isWanted := func(d shake.Difference) bool { return strings.Contains(d.String(), bug.want) }
			if !slices.ContainsFunc(report.Findings, func(f shake.Finding) bool {
				return f.Fault.Kind == bug.fault && slices.ContainsFunc(f.Differences, isWanted)
			}) {
				t.Errorf("no finding says %q", bug.want)
			}
		})
	}
}
