package workspace

// A Delta is one file before and after a change.
type Delta struct{ Before, After File }

// edits reports whether the delta turns one text file into another.
func (d Delta) edits() bool { return d.Before.isText() && d.After.isText() }

func (f File) isText() bool {
	return f.Exists && f.Mode.IsRegular() && f.unstored == "" && !Binary(f.Text)
}

func (f File) same(g File) bool { return f.sameContent(g) && f.Mode == g.Mode }

// sameContent compares all but permissions.
func (f File) sameContent(g File) bool {
	return f.Exists == g.Exists && f.Mode.Type() == g.Mode.Type() && f.Text == g.Text && f.mark == g.mark && f.unstored == g.unstored
}

// onto returns f with the delta made in it, or reports a conflict.
func (d Delta) onto(f File) (File, bool) {
	next := f
	next.shared = d.After.shared
	switch {
	case f.sameContent(d.After), d.Before.sameContent(d.After):
	case f.sameContent(d.Before):
		next.Exists, next.Text, next.mark, next.unstored = d.After.Exists, d.After.Text, d.After.mark, d.After.unstored
		if !d.After.Exists || !f.Exists || f.Mode.Type() != d.After.Mode.Type() {
			next.Mode = d.After.Mode
		}
	case d.edits() && f.isText():
		var ok bool
		if next.Text, ok = merge(d.Before.Text, d.After.Text, f.Text); !ok {
			return f, false
		}
		if f.mark == d.Before.mark {
			next.mark = d.After.mark
		}
	default:
		return f, false
	}
	if f.Exists && f.Mode == d.Before.Mode { // else the permissions are someone's later choice
		next.Mode = d.After.Mode
	}
	return next, true
}
