package ownership

// merge lays an applied value over a live one. Either may be nil.
func (w *workspace) merge(live, applied *node) node {
	if applied == nil {
		return *live
	}
	if live == nil || isWhole(applied, live) {
		return *applied
	}
	merged := *applied
	merged.self.form = treatedAs(applied)
	if live.self.form != merged.self.form {
		return merged
	}
	mark := w.nodes.mark()
	if merged.self.form == list {
		w.pushMergedItems(live, applied)
	} else {
		for old, now := range pairs(live.children, applied.children) {
			w.nodes.push(w.merge(old, now))
		}
	}
	merged.children = w.nodes.collect(mark)
	return merged
}

// pushMergedItems gives the applied items their applied order, and leaves the other live items among them.
func (w *workspace) pushMergedItems(live, applied *node) {
	liveItems, appliedItems, waiting := w.parts(live), w.parts(applied), applied.children
	pushWaiting := func(count int) {
		for i := range count {
			w.nodes.push(w.merge(find(liveItems, waiting[i].element), &waiting[i]))
		}
		waiting = waiting[count:]
	}
	// shared is the index of the first waiting item that is live too, once that has been looked for.
	shared := 0
	for _, item := range live.children {
		if find(appliedItems, item.element) == nil {
			w.nodes.push(item)
			continue
		}
		for find(liveItems, waiting[shared].element) == nil {
			shared++
		}
		if waiting[shared].element == item.element {
			pushWaiting(shared + 1)
			shared = 0
		}
	}
	pushWaiting(len(waiting))
}

// prune removes from a merged object what its manager applied last time, no longer applies, and shares with nobody.
// The entries must have the manager's new set already.
func (w *write) prune(merged node, last, applied set) (node, bool) {
	if len(last) == 0 || (len(w.without(last, applied)) == 0 && !mayHideFields(&merged)) {
		return merged, true
	}
	last, owned := w.withContainers(last, w.shape), w.withContainers(w.ownedBy(w.entries), w.shape)
	present := func(n *node) set { return w.withContainers(w.stated(n), w.shape) }
	all := present(&merged)

	untouched, ok := w.remove(&merged, last)
	if !ok {
		return merged, false
	}
	kept, ok := w.remove(&merged, w.without(all, w.union(present(&untouched), owned)))
	if !ok {
		return merged, false
	}
	// What has no owner, and was not the manager's either, stays as long as its parent does.
	return w.remove(&merged, w.intersection(w.without(all, present(&kept)), last))
}

// ownedBy unites the sets of some entries. Each union is a copy that stays until the write ends, so it goes by halves.
func (w *workspace) ownedBy(entries []entry) set {
	switch len(entries) {
	case 0:
		return nil
	case 1:
		return entries[0].fields
	}
	half := len(entries) / 2
	return w.union(w.ownedBy(entries[:half]), w.ownedBy(entries[half:]))
}

// mayHideFields reports whether prune could take for gone a field that is still applied, and so remove it, as the field
// manager does. An object with nothing left but empty lists has no paths. Nor has an item whose key another comes to
// share by losing a field of its own.
func mayHideFields(n *node) bool {
	if !n.self.shape.splits(n.self.form) {
		return false
	}
	if n.self.form == list {
		keys := n.self.shape.keys
		hasOptionalKeys := len(keys) > 1 || (len(keys) == 1 && keys[0].fallback != nil)
		if len(n.children) == 0 || (len(n.children) > 1 && hasOptionalKeys) {
			return true
		}
	}
	for i := range n.children {
		if mayHideFields(&n.children[i]) {
			return true
		}
	}
	return false
}

// withContainers adds to a set the declared members that its paths go through.
func (w *workspace) withContainers(fields set, s *shape) set {
	if s == nil {
		return fields
	}
	mark := w.fields.mark()
	for _, f := range fields {
		if len(f.children) > 0 {
			below, declared := s.below(f.element)
			f.self.member = f.self.member || declared
			f.children = w.withContainers(f.children, below)
		}
		w.fields.push(f)
	}
	return w.fields.collect(mark)
}

// remove returns a value without some paths below it. An object or a list that has nothing left becomes null.
// It is false if that changes the key of an item.
func (w *workspace) remove(n *node, paths set) (node, bool) {
	rest := *n
	if len(paths) == 0 || n.self.form&(list|object) == 0 {
		return rest, true
	}
	if !n.self.shape.splits(n.self.form) {
		return rest, false
	}
	mark := w.nodes.mark()
	for i := range n.children {
		child := &n.children[i]
		path := find(paths, child.element)
		switch {
		case path == nil:
			w.nodes.push(*child)
		case !path.self.member:
			smaller, ok := w.remove(child, path.children)
			if !ok || (n.self.form == list && !w.hasElement(&smaller, n.self.shape.keys)) {
				return rest, false
			}
			w.nodes.push(smaller)
		}
	}
	rest.children = w.nodes.collect(mark)
	if len(rest.children) == 0 {
		rest.self.form = null
	}
	return rest, true
}

func (w *workspace) hasElement(item *node, keys []key) bool {
	element, ok := w.elementOf(item, keys)
	return ok && element == item.element
}
