package owned

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/podstatus"
)

// MaxEvents is how many of a pass's writes get an Event each. A cluster drops an object's Events after as many.
const MaxEvents = 25

// NewPod returns the Pod that a template describes, with a generated name. It shares nothing with the template.
func NewPod(template *corev1.PodTemplateSpec, namespace string, controller metav1.OwnerReference) *corev1.Pod {
	own := template.DeepCopy()
	prefix := controller.Name + "-"
	if len(validation.NameIsDNSSubdomain(prefix, true)) > 0 {
		prefix = controller.Name // the dash makes it too long
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, GenerateName: prefix, OwnerReferences: []metav1.OwnerReference{controller},
			Labels: own.Labels, Annotations: own.Annotations, Finalizers: own.Finalizers,
		},
		Spec: own.Spec,
	}
}

// IsActive reports whether a Pod has neither ended nor been deleted.
func IsActive(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !podstatus.HasEnded(pod) }

// IsTerminating reports whether a Pod has been deleted, and still runs.
func IsTerminating(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && !podstatus.HasEnded(pod)
}

// IsNamespaceTerminating reports whether a create was refused because the namespace is being deleted.
// That is worth neither an Event nor a retry, since the owner is about to go too.
func IsNamespaceTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// Pods creates and deletes the Pods of one controller, and records that in Events on their owners.
type Pods struct {
	Events  cluster.Reporter
	cluster *cluster.Cluster
}

// NewPods returns the writer of a component, such as "job-controller".
func NewPods(c *cluster.Cluster, component string) Pods {
	return Pods{Events: c.Reporter(component), cluster: c}
}

// CreateCopies creates a number of identical Pods.
func (p Pods) CreateCopies(ctx context.Context, owner kind.Object, pod *corev1.Pod, count int) error {
	names, err := p.cluster.Pods.CreateCopies(ctx, pod, count)
	return p.reportCreated(owner, names, err)
}

// Create creates the Pod that build returns for each item.
func Create[T any](ctx context.Context, p Pods, owner kind.Object, items []T, build func(T) *corev1.Pod) error {
	names := make([]string, len(items))
	err := cluster.SlowStart(ctx, p.cluster, len(items), func(ctx context.Context, i int) error {
		created, err := p.cluster.Pods.Create(ctx, build(items[i]))
		if err == nil {
			names[i] = created.Name
		}
		return err
	})
	return p.reportCreated(owner, names, err)
}

func (p Pods) reportCreated(owner kind.Object, names []string, err error) error {
	for _, name := range names[:min(len(names), MaxEvents)] {
		if name != "" {
			p.Events.Normal(owner, "SuccessfulCreate", "Created pod: %s", name)
		}
	}
	if err == nil || IsNamespaceTerminating(err) {
		return nil
	}
	p.Events.Warning(owner, "FailedCreate", "Error creating: %v", err)
	return err
}

// Delete deletes as many of the Pods as one pass may, from the first.
func (p Pods) Delete(ctx context.Context, owner kind.Object, pods []*corev1.Pod) error {
	err := cluster.Each(ctx, p.cluster, Batch(pods), p.cluster.Pods.Delete)
	if err != nil {
		p.Events.Warning(owner, "FailedDelete", "Error deleting: %v", err)
		return err
	}
	for _, pod := range pods[:min(len(pods), MaxEvents)] {
		p.Events.Normal(owner, "SuccessfulDelete", "Deleted pod: %s", pod.Name)
	}
	return nil
}
