package kubelet

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// stopwatches time the waits of Pods. The times in an object have whole seconds, which is too coarse for a test,
// so these are kept in memory. A wait that a restart interrupts begins again.
type stopwatches struct {
	mu    sync.Mutex
	byPod map[types.UID]map[string]stopwatch
}

type stopwatch struct {
	subject string
	began   time.Time
}

// remaining returns what is left of a wait, which begins when a Pod's stopwatch is first asked about a subject.
func (s *stopwatches) remaining(pod *corev1.Pod, name, subject string, wait time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wait <= 0 {
		delete(s.byPod[pod.UID], name)
		return 0
	}
	if s.byPod == nil {
		s.byPod = map[types.UID]map[string]stopwatch{}
	}
	if s.byPod[pod.UID] == nil {
		s.byPod[pod.UID] = map[string]stopwatch{}
	}
	watch, started := s.byPod[pod.UID][name]
	if !started || watch.subject != subject {
		watch = stopwatch{subject: subject, began: time.Now()}
		s.byPod[pod.UID][name] = watch
	}
	return max(wait-time.Since(watch.began), 0)
}

func (s *stopwatches) forget(pod *corev1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byPod, pod.UID)
}
