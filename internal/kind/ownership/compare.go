package ownership

// compare returns the paths below two values that have been added or modified, and those that have been removed.
func (w *workspace) compare(before, after *node) (changed, removed set) {
	changes, removals := w.fields.mark(), w.removals.mark()
	for old, now := range pairs(w.parts(before), w.parts(after)) {
		switch {
		case old == nil:
			w.pushAll(&w.fields, now)
		case now == nil:
			w.pushAll(&w.removals, old)
		case len(old.children) > 0 || len(now.children) > 0 || old.self != now.self:
			modified := (isWhole(old, now) || isWhole(now, old)) && !w.equal(old, now)
			changedBelow, removedBelow := w.compare(old, now)
			pushField(&w.fields, now.element, modified, changedBelow)
			pushField(&w.removals, now.element, false, removedBelow)
		}
	}
	return w.fields.collect(changes), w.removals.collect(removals)
}

// pushAll adds the paths of a value and of all its parts.
func (w *workspace) pushAll(to *arena[membership], n *node) {
	mark, parts := to.mark(), w.parts(n)
	for i := range parts {
		w.pushAll(to, &parts[i])
	}
	pushField(to, n.element, true, to.collect(mark))
}

// treatedAs returns the form by which a value is compared and merged.
func treatedAs(n *node) form {
	if n.self.form == null {
		return n.self.shape.primary
	}
	return n.self.form
}

// isWhole reports whether a value is compared or merged with another as one leaf: if its form is
// atomic, or if neither has parts in that form.
func isWhole(n, other *node) bool {
	as := treatedAs(n)
	return !n.self.shape.splits(as) || (len(n.children) == 0 && (other.self.form != as || len(other.children) == 0))
}

// stated returns the paths below a value that an apply of it owns. Those are all but the declared lists,
// and the declared objects that have members.
func (w *workspace) stated(n *node) set {
	mark, parts := w.fields.mark(), w.parts(n)
	for i := range parts {
		part := &parts[i]
		member := !part.self.shape.splits(part.self.form) || (part.self.form == object && len(part.children) == 0)
		if !member {
			_, declared := n.self.shape.below(part.element)
			member = !declared
		}
		pushField(&w.fields, part.element, member, w.stated(part))
	}
	return w.fields.collect(mark)
}
