package release

import "strings"

// never is the release from which a gate is on by default, if there is none yet.
const never = Latest + 1

// gatesByRelease lists the feature gates that guard a built-in kind's fields or rules, by the minor version from which
// they are on by default. Those that are on in every release here are left out. The source is the table of feature gates
// in the Kubernetes documentation, and a test holds that of 1.34 to kube-apiserver.
func gatesByRelease(yield func(minor int, gates string) bool) {
	_ = yield(35, ` ClearingNominatedNodeNameAfterBinding ContainerRestartRules CSIServiceAccountTokenSecrets
		DeploymentReplicaSetTerminatingReplicas EnvFiles HostnameOverride HPAConfigurableTolerance ImageVolume
		MutableCSINodeAllocatableCount PodTopologyLabelsAdmission `) &&
		yield(36, ` DRAConsumableCapacity DRADeviceBindingConditions DRADeviceTaints DRAExtendedResource
		DRAResourceClaimGranularStatusAuthorization
		DRAPartitionableDevices InPlacePodLevelResourcesVerticalScaling MutablePodResourcesForSuspendedJobs
		MutableSchedulingDirectivesForSuspendedJobs NodeDeclaredFeatures RelaxedServiceNameValidation ResourceHealthStatus
		ResourceHealthStatusMessage RestartAllContainersOnContainerExits StrictIPCIDRValidation `) &&
		yield(37, ` ClusterTrustBundleProjection HPAGeneration HPAScaleToZero KubeletInUserNamespace
		DRAFractionalCapacityRange MaxUnavailableStatefulSet PodCertificateProjection PodCertificateRequest VolumeLimitScaling `) &&
		yield(never, ` APIServerWebhookAuthenticationToken AtomicWriteVolumeUserFields ContainerStopSignals
		CoordinatedLeaderElection CRDObservedGenerationTracking CrossNamespaceVolumeDataSource CSIVolumeHealth
		DRADerivedAttributes DRADeviceCompatibilityGroups DRAListTypeAttributes DRANodeAllocatableResources
		DRAOptionalNodeOperations DRAPartitionableDevicesType DRAWorkloadResourceClaims EmptyDirVolumeMode
		EvictionRequestAPI GenericWorkload GRPCContainerProbeTLS H2CContainerProbe ImageVolumeWithDigest
		InPlacePodVerticalScalingSchedulerPreemption MutablePVNodeAffinity StatefulSetRecreateStrategy
		TaintTolerationComparisonOperators TopologyAwareWorkloadScheduling UserNamespacesHostNetworkSupport
		VolumeBindMountOptions WorkloadWithJob `)
}

// defaultGates returns the state in a minor version of each feature gate that can be set.
func defaultGates(minor int) map[string]bool {
	all := map[string]bool{}
	for since, gates := range gatesByRelease {
		for gate := range strings.FieldsSeq(gates) {
			all[gate] = minor >= since
		}
	}
	return all
}

// HasGate reports whether a feature gate can be set.
func HasGate(gate string) bool {
	_, listed := defaultGates(Latest)[gate]
	return listed
}

// Enabled reports whether a feature gate is on. One that is not listed is on in every release here.
func (a API) Enabled(gate string) bool {
	on, listed := a.Gates()[gate]
	return on || !listed
}

// Gates returns the state of each feature gate that can be set. The caller must not change it.
func (a API) Gates() map[string]bool {
	if a.gates == nil {
		return defaultGates(Latest)
	}
	return a.gates
}

// gatesOfField corrects taggedGates where k8s.io/api has no tag, or has one on a field that is kept all the same.
func gatesOfField(field string) string {
	switch strings.TrimPrefix(field, "io.k8s.api.") {
	case "core.v1.VolumeSource.image":
		return "ImageVolume"
	case "core.v1.Lifecycle.stopSignal":
		return "ContainerStopSignals"
	case "core.v1.VolumeProjection.podCertificate":
		return "PodCertificateRequest"
	case "apps.v1.DeploymentStatus.terminatingReplicas", "apps.v1.ReplicaSetStatus.terminatingReplicas":
		return "DeploymentReplicaSetTerminatingReplicas"
	case "authentication.v1.TokenRequestSpec.attestations":
		return "APIServerWebhookAuthenticationToken"
	case "resource.v1.DeviceConstraint.distinctAttribute", "resource.v1.ExactDeviceRequest.tolerations",
		"resource.v1.DeviceSubRequest.tolerations", "resource.v1.DeviceRequestAllocationResult.tolerations",
		"core.v1.ContainerStatus.stopSignal":
		return "" // kube-apiserver keeps these while their gates are off
	case "core.v1.TypedObjectReference.namespace":
		return "" // a claim loses the whole reference that has it
	}
	return taggedGates(field)
}
