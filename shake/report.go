package shake

import "time"

// Report is what a shake has tried and found.
type Report struct {
	// Steps names the steps. The first is the operator's start.
	Steps    []string  `json:"steps"`
	Findings []Finding `json:"findings"`
	// Attempts has each possible fault, and what became of it.
	Attempts []Attempt `json:"attempts"`
	// Possible counts the faults, and Tried those that happened in a run that was then judged.
	Possible int `json:"possible"`
	Tried    int `json:"tried"`
	// Notes tell what was skipped or adjusted.
	Notes []string `json:"notes"`

	// Runs counts all of them, also the undisturbed ones and those that confirm.
	Runs     int           `json:"runs"`
	Parallel int           `json:"parallel"`
	Elapsed  time.Duration `json:"elapsedNanoseconds"`
	// RunTime adds up the times of all runs. OwnTime is the part in which Coracle worked, and did not wait
	// for the operator: it started and stopped servers, served requests, took steps, and read and judged states.
	RunTime time.Duration `json:"runNanoseconds"`
	OwnTime time.Duration `json:"ownNanoseconds"`
}

// FaultKind is a way to disturb an operator.
type FaultKind string

// The kinds of fault.
const (
	// Kill kills the operator just after a write, and starts it again.
	Kill FaultKind = "kill"
	// LoseAnswer makes a write, and answers it with a timeout.
	LoseAnswer FaultKind = "lose-answer"
	// Fail refuses a write once, with a 500.
	Fail FaultKind = "fail"
	// Conflict changes an object just before a write that names its resourceVersion.
	Conflict FaultKind = "conflict"
	// Lag holds back the events of one kind until the operator is quiet.
	Lag FaultKind = "lag"
	// Hide drops the events of one step, or of two, and ends the watches with 410.
	Hide FaultKind = "hide"
	// Past restarts the operator against a replica that is behind, and then catches up.
	Past FaultKind = "past"
	// Skew is Past for only the kinds of the steps, so that the operator sees an earlier spec beside its latest objects.
	// It is tried only if [Config.Faults] names it, as most operators that delete what a spec no longer asks for fail it.
	Skew FaultKind = "skew"
)

func defaultKinds() []FaultKind {
	return []FaultKind{Kill, LoseAnswer, Fail, Conflict, Lag, Hide, Past}
}

func faultKinds() []FaultKind { return append(defaultKinds(), Skew) }

// Fault is one disturbance. That of a finding in an undisturbed run has only a description.
type Fault struct {
	// ID is for [Config.Replay]. It stays the same while the steps and the disturbed write do.
	ID          string    `json:"id,omitempty"`
	Kind        FaultKind `json:"kind,omitempty"`
	Description string    `json:"description"`
}

// Result is what became of a fault.
type Result string

// The results.
const (
	// Passed means that the operator settled as it does undisturbed.
	Passed Result = "passed"
	// Found means that the fault is one of a finding's.
	Found Result = "found"
	// Unconfirmed means that a run differed, and that further ones, which waited longer, did not.
	Unconfirmed Result = "unconfirmed"
	// NotTried means that the fault did not happen, or that its run did not end.
	NotTried Result = "not tried"
)

// Attempt is a fault and its result.
type Attempt struct {
	Fault  Fault  `json:"fault"`
	Result Result `json:"result"`
	// Reason tells why the fault was not tried, or what was not confirmed.
	Reason string `json:"reason,omitempty"`
}

// Symptom is the way in which a run went wrong.
type Symptom string

// The symptoms.
const (
	// Differs means that the settled state is not that of the undisturbed runs.
	Differs Symptom = "differs"
	// Crashes means that the operator keeps ending by itself.
	Crashes Symptom = "crashes"
	// Restless means that the operator never settles.
	Restless Symptom = "restless"
	// Refused means that a step's own write keeps being refused, as by a webhook.
	Refused Symptom = "refused"
)

// Finding is a misbehaviour that two runs have shown.
type Finding struct {
	Fault Fault `json:"fault"`
	// Step is the one after which it showed.
	Step    string  `json:"step"`
	Symptom Symptom `json:"symptom"`
	// Summary says in a line what went wrong.
	Summary     string       `json:"summary"`
	Differences []Difference `json:"differences,omitempty"`
	// Writes are those of the disturbed run, and UndisturbedWrites those of the first run.
	Writes            []Write `json:"writes"`
	UndisturbedWrites []Write `json:"undisturbedWrites,omitempty"`
	// Log is the last 64 KiB of what the operator printed, with a line for each step, fault and restart.
	Log string `json:"log"`
	// Also has other faults with the same effect. Each of those was run once.
	Also []Fault `json:"also,omitempty"`
}

// Difference is one between the settled state and those of all undisturbed runs.
type Difference struct {
	// Change is "missing", "left over", "doubled", "different", "destroyed", or "stuck" on a finalizer.
	Change string `json:"change"`
	// Resource is such as "deployments.apps". Object is a namespace and a name, with * for what is generated.
	Resource string `json:"resource"`
	Object   string `json:"object"`
	Field    string `json:"field,omitempty"`
	// Want and Got are the field's values, or the numbers of objects. For a stuck object, Got has its finalizers.
	Want string `json:"want,omitempty"`
	Got  string `json:"got,omitempty"`
}

// Write is one that the operator made or tried. Leases, Events and repetitions that changed nothing are left out.
type Write struct {
	Step string `json:"step"`
	// At is the time since the run began.
	At   time.Duration `json:"atNanoseconds"`
	Verb string        `json:"verb"`
	// Resource ends in the subresource, if there is one, as in "deployments.apps/scale".
	Resource string `json:"resource"`
	Object   string `json:"object"`
	// Code is the HTTP status of the answer.
	Code    int  `json:"code"`
	Changed bool `json:"changed"`
	// Disturbed marks the write at which the fault happened, or else the first one after it.
	Disturbed bool `json:"disturbed,omitempty"`
}
