package proxy

import "slices"

// Action is what a trap does to a write.
type Action int

// The actions.
const (
	// Notice only calls the trap's function, before the write is made.
	Notice Action = iota + 1
	// Fail answers 500, and does not make the write.
	Fail
	// Conflict changes the object first, so that the server refuses a write that names a resourceVersion. A
	// made-up 409 would be unfair: a client may rely on getting an event for the write that it lost to.
	Conflict
	// LoseAnswer makes the write, and answers 504.
	LoseAnswer
	// Sever makes the write, and cuts the client off before it has the answer.
	Sever
)

// Trap waits for one write.
type Trap struct {
	Action Action
	// Match chooses the writes. It gets them before or after they are made, and must not call the proxy.
	Match func(Write) bool
	// Skip is how many of those must have changed something before the trap fires.
	Skip int
	// OnFire, if set, is called when the trap has fired, before the client gets an answer.
	OnFire func()

	// seen counts the matching writes that changed something. The proxy's mutex guards it.
	seen int
}

func (t *Trap) fire() {
	if t.OnFire != nil {
		t.OnFire()
	}
}

// Arm sets a trap, which fires once.
func (p *Proxy) Arm(t *Trap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, t)
}

// Disarm removes a trap, if it has not fired.
func (p *Proxy) Disarm(t *Trap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = slices.DeleteFunc(p.traps, func(armed *Trap) bool { return armed == t })
}

// trapBefore disarms and returns a trap that acts before this write is made, or nil.
func (p *Proxy) trapBefore(w Write) *Trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, t := range p.traps {
		applies := t.Action == Notice || t.Action == Fail || (t.Action == Conflict && w.Conditional)
		if applies && t.seen >= t.Skip && t.Match(w) {
			p.traps = slices.Delete(p.traps, i, i+1)
			return t
		}
	}
	return nil
}

// trapAfter counts a write that has changed something, and disarms and returns a trap that acts on it, or nil.
func (p *Proxy) trapAfter(w Write) *Trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	var due *Trap
	for _, t := range p.traps {
		if !t.Match(w) {
			continue
		}
		t.seen++
		if due == nil && t.seen > t.Skip && (t.Action == LoseAnswer || t.Action == Sever) {
			due = t
		}
	}
	p.traps = slices.DeleteFunc(p.traps, func(t *Trap) bool { return t == due })
	return due
}
