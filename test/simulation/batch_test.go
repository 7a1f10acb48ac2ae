package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/coracletest"
)

func jobTemplateWith(outcome string) string {
	return "template: {metadata: {annotations: {coracle.dev/simulate: " + outcome + "}}, " +
		"spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}"
}

// jobNamed returns the manifest of a Job whose Pods have an outcome. The spec has further fields, in flow style.
func jobNamed(name, outcome, spec string) string {
	return fmt.Sprintf("apiVersion: batch/v1\nkind: Job\nmetadata: {name: %s}\nspec: {%s, %s}",
		name, jobTemplateWith(outcome), spec)
}

// awaitJobEnd waits for a Job to finish, and returns its last condition and its counters.
func (c *cluster) awaitJobEnd(name string) (summary string) {
	c.t.Helper()
	eventually(c.t, "the Job "+name+" has finished", func() bool {
		status := must(c.BatchV1().Jobs("default").Get(c.t.Context(), name, metav1.GetOptions{}))(c.t).Status
		for _, condition := range status.Conditions {
			if condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed {
				summary = fmt.Sprintf("%s: %d succeeded, %d failed", condition.Reason, status.Succeeded, status.Failed)
			}
		}
		return summary != ""
	})
	return summary
}

func TestHowJobsEnd(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	const perIndex = "completionMode: Indexed, completions: 3, "
	tests := map[string]struct{ manifest, want string }{
		"many": {
			jobNamed("many", "succeed", "completions: 40, parallelism: 7"),
			"CompletionsReached: 40 succeeded, 0 failed",
		},
		"retries": {
			jobNamed("retries", "fail", "backoffLimit: 3"),
			"BackoffLimitExceeded: 0 succeeded, 4 failed",
		},
		"deadline": {
			jobNamed("deadline", "ready", "parallelism: 2, activeDeadlineSeconds: 2"),
			"DeadlineExceeded: 0 succeeded, 2 failed",
		},
		"restarts": {
			strings.Replace(jobNamed("restarts", "fail", "backoffLimit: 2"), "Never", "OnFailure", 1),
			"BackoffLimitExceeded: 0 succeeded, 1 failed",
		},
		"indexes": {
			jobNamed("indexes", "fail", perIndex+"parallelism: 2, backoffLimitPerIndex: 2"),
			"FailedIndexes: 0 succeeded, 9 failed",
		},
		"index-limit": {
			jobNamed("index-limit", "fail", perIndex+"backoffLimitPerIndex: 5, maxFailedIndexes: 1, "+
				"podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {operator: In, values: [1]}}]}"),
			"MaxFailedIndexesExceeded: 0 succeeded, 2 failed",
		},
	}
	for _, test := range tests {
		c.apply(test.manifest)
	}
	for name, test := range tests {
		if got := c.awaitJobEnd(name); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
	for _, pod := range c.podsInDefault() {
		if len(pod.Finalizers) > 0 {
			t.Errorf("%s still has %v", pod.Name, pod.Finalizers)
		}
	}
}

func TestJobIgnoresAnEviction(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(jobNamed("work", "ready",
		"backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}"))
	c.awaitField("job/work", ".status.ready", "1")
	c.kubectl("drain", c.podsInDefault()[0].Spec.NodeName)
	eventually(t, "the Pod is replaced", func() bool { return len(c.podsInDefault()) == 1 })
	c.server.SetOutcome("default", c.podsInDefault()[0].Name, "succeed")
	if got := c.awaitJobEnd("work"); got != "CompletionsReached: 1 succeeded, 0 failed" {
		t.Error(got)
	}
}

func TestFinishedJobExpires(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(jobNamed("brief", "succeed", "ttlSecondsAfterFinished: 2"))
	c.apply(jobNamed("lasting", "succeed", "ttlSecondsAfterFinished: 3600"))
	c.awaitJobEnd("lasting")
	c.kubectl("wait", "--for=delete", "job/brief", "--timeout", patience.String())
	if pods := c.podsInDefault(); len(pods) != 1 || pods[0].GenerateName != "lasting-" {
		t.Errorf("only the Pod of the other Job should be left:\n%s", c.kubectl("get", "jobs,pods"))
	}
}

func TestJobCountsEachPodOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	config := coracle.Config{DataDir: t.TempDir(), Simulate: true}
	during := func(work func(*cluster)) {
		server := must(coracle.Start(t.Context(), config))(t)
		defer server.Close()
		work(connect(t, server.RESTConfig(), ""))
	}
	during(func(c *cluster) {
		var job batchv1.Job
		check(t, yaml.Unmarshal([]byte(jobNamed("work", "succeed", "completions: 60, parallelism: 3")), &job))
		must(c.BatchV1().Jobs("default").Create(t.Context(), &job, metav1.CreateOptions{}))(t)
	})
	for _, pods := range []int{15, 35} {
		during(func(c *cluster) {
			eventually(t, "the Job has gone on", func() bool { return len(c.podsInDefault()) >= pods })
		})
	}
	during(func(c *cluster) {
		if got := c.awaitJobEnd("work"); got != "CompletionsReached: 60 succeeded, 0 failed" || len(c.podsInDefault()) != 60 {
			t.Errorf("%s, with %d Pods", got, len(c.podsInDefault()))
		}
	})
}

// overdueCronJob creates a CronJob that last ran long ago.
func (c *cluster) overdueCronJob(name, outcome, spec string) {
	c.t.Helper()
	c.apply(fmt.Sprintf("apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: %s}\nspec: {jobTemplate: {spec: {%s}}, %s}",
		name, jobTemplateWith(outcome), spec))
	patch := []byte(`{"status": {"lastScheduleTime": "1971-01-01T00:00:00Z"}}`)
	cronJobs := c.BatchV1().CronJobs("default")
	must(cronJobs.Patch(c.t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{}, "status"))(c.t)
}

// awaitScheduledTimes waits until the Jobs that exist are those for the given times, oldest first.
func (c *cluster) awaitScheduledTimes(want ...string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint("the Jobs are those of ", want), func() bool {
		var times []string
		for _, job := range must(c.BatchV1().Jobs("default").List(c.t.Context(), metav1.ListOptions{}))(c.t).Items {
			times = append(times, job.Annotations[batchv1.CronJobScheduledTimestampAnnotation])
		}
		return slices.Equal(times, want)
	})
}

func TestCronJobPolicies(t *testing.T) {
	t.Parallel()
	zone := must(time.LoadLocation("Asia/Kathmandu"))(t)
	// Each of these times is due daily, and none comes again while the test runs.
	first := time.Now().In(zone).Add(-2 * time.Hour).Truncate(time.Minute)
	second := first.Add(time.Hour)
	daily := func(at time.Time) string { return fmt.Sprintf(`"%d %d * * *"`, at.Minute(), at.Hour()) }
	earlier, later := first.Format(time.RFC3339), second.Format(time.RFC3339)
	begin := func(t *testing.T, outcome, spec string) *cluster {
		t.Parallel()
		c := start(t, coracletest.WithSimulation())
		c.overdueCronJob("report", outcome, "timeZone: Asia/Kathmandu, schedule: "+daily(first)+", "+spec)
		return c
	}
	runTwice := func(t *testing.T, outcome, spec string) *cluster {
		c := begin(t, outcome, spec)
		c.awaitScheduledTimes(earlier)
		c.kubectl("patch", "cronjob/report", "-p", `{"spec": {"schedule": `+daily(second)+`}}`)
		return c
	}
	t.Run("allow", func(t *testing.T) { runTwice(t, "ready", "").awaitScheduledTimes(earlier, later) })
	t.Run("replace", func(t *testing.T) { runTwice(t, "ready", "concurrencyPolicy: Replace").awaitScheduledTimes(later) })
	t.Run("history", func(t *testing.T) { runTwice(t, "succeed", "successfulJobsHistoryLimit: 1").awaitScheduledTimes(later) })
	t.Run("forbid", func(t *testing.T) {
		c := runTwice(t, "ready", "concurrencyPolicy: Forbid")
		c.awaitEventWith("concurrency policy is Forbid")
		c.awaitScheduledTimes(earlier)
		eventually(t, "the Job has its Pod", func() bool { return len(c.podsInDefault()) == 1 })
		c.server.SetOutcome("default", c.podsInDefault()[0].Name, "succeed")
		c.awaitScheduledTimes(earlier, later)
	})
	t.Run("deadline", func(t *testing.T) {
		c := begin(t, "succeed", "startingDeadlineSeconds: 5400")
		c.awaitEventWith("Missed scheduled time")
		c.kubectl("patch", "cronjob/report", "-p", `{"spec": {"schedule": `+daily(second)+`}}`)
		c.awaitScheduledTimes(later)
	})
}

func TestCronJobRunsWhenItsTimeComes(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.overdueCronJob("never", "succeed", `schedule: "0 0 30 2 *"`)
	c.overdueCronJob("suspended", "succeed", `schedule: "* * * * *", suspend: true`)
	c.kubectl("create", "cronjob", "soon", "--image=app", "--schedule=@every 2s")
	c.kubectl("wait", "cronjob/soon", "--for=jsonpath={.status.lastSuccessfulTime}", "--timeout", patience.String())
	for _, job := range strings.Fields(c.kubectl("get", "jobs", "-o", "name")) {
		if !strings.HasPrefix(job, "job.batch/soon-") {
			t.Errorf("%s should not exist", job)
		}
	}
}
