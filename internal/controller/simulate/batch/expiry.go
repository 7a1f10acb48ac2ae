package batch

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
)

// registerExpiry deletes each finished Job, and first its Pods, after its ttlSecondsAfterFinished.
func registerExpiry(c *cluster.Cluster) {
	c.Jobs.Feed(c.Loop("delete a finished Job", func(ctx context.Context, key cluster.Key) (time.Duration, error) {
		job := c.Jobs.Get(key)
		if job == nil || job.Spec.TTLSecondsAfterFinished == nil || job.DeletionTimestamp != nil {
			return 0, nil
		}
		end, alarm := ending(job), owned.NewAlarm()
		if end == nil || end.LastTransitionTime.IsZero() ||
			!alarm.Elapsed(end.LastTransitionTime, int64(*job.Spec.TTLSecondsAfterFinished)) {
			return alarm.Wait, nil
		}
		return 0, c.Jobs.DeleteWith(ctx, job, metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationForeground),
			// The time to live can be extended until the last moment.
			Preconditions: &metav1.Preconditions{ResourceVersion: new(job.ResourceVersion)},
		})
	}))
}
