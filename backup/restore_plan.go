package backup

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// plan indexes the steps, and puts them in order.
func (r *restorer) plan(steps []*step) error {
	r.steps = steps
	r.byUID, r.chosenPorts = make(map[types.UID]*step, len(steps)), map[int64]*step{}
	r.namespaces = map[string]*step{}
	for _, s := range steps {
		s.level, s.outcome = baseLevel(s.Ref), &Outcome{Ref: r.mapping.ref(s.Ref)}
		if s.uid != "" {
			r.byUID[s.uid] = s
		}
		if s.is(namespaceKind) {
			r.namespaces[s.Name] = s
		}
		if err := r.examine(s); err != nil {
			return err
		}
	}
	for _, s := range steps {
		if s.level == ordinaryLevel && r.aggregated[s.Group] {
			s.level = aggregatedLevel
		}
	}
	order(steps, r.byUID)
	return r.planClaims()
}

// examine finds out what must be known of a step before any is taken: whether it is skipped, and what it reserves.
func (r *restorer) examine(s *step) error {
	switch {
	case s.unwanted != "":
		s.skipReason = s.unwanted
	case r.stoppedPods[s.Ref]:
		s.skipReason = "it is a Pod of a suspended object"
	case r.Suspend && s.derived && s.level >= podLevel:
		s.skipReason = "its controller makes it again once that is activated"
	case s.clusterOwn && r.snapshot.report.All:
		s.skipReason = "every cluster makes its own"
	case s.is("VolumeAttachment.storage.k8s.io") && r.snapshot.report.All:
		s.skipReason = "it would attach a disk to a node of the old cluster"
	case s.is("CertificateSigningRequest.certificates.k8s.io", "PodCertificateRequest.certificates.k8s.io") &&
		r.snapshot.report.All:
		s.skipReason = "it would be a new request, in the name of whoever restores it"
	case s.derived && s.is("Pod"):
		return r.examinePod(s)
	case s.derived && s.is("EndpointSlice.discovery.k8s.io"):
		s.skipReason = staleAddresses
	case s.is("Endpoints"):
		return r.examineEndpoints(s)
	case s.is("Service", apiServiceKind):
		stored, err := r.snapshot.load(s.forms[0])
		if err != nil {
			return err
		}
		for _, number := range nodePorts(portable(stored, false)) {
			s.level, r.chosenPorts[number] = nodePortLevel, s
		}
		if len(calledServices(stored)) > 0 {
			r.aggregated[text(stored, "spec", "group")] = true
		}
	}
	return nil
}

// examinePod skips the Pod of a Job. The Job gets a new selector, and would run a second Pod beside it.
func (r *restorer) examinePod(s *step) error {
	pod, err := r.snapshot.load(s.forms[0])
	if err == nil && ownerRef(*metav1.GetControllerOf(pod), "").is("Job.batch") {
		s.skipReason = "its Job makes it again"
	}
	return err
}

const staleAddresses = "it has the addresses of old Pods, and the cluster makes it again"

func (r *restorer) examineEndpoints(s *step) error {
	it := r.snapshot.byRef[Ref{Kind: "Service", Namespace: s.Namespace, Name: s.Name}]
	if it == nil {
		return nil
	}
	service, err := r.snapshot.load(it.forms[0])
	if err == nil && hasSelector(service) {
		s.skipReason = staleAddresses
	}
	return err
}
