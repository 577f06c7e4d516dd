package workspace

// A Delta is one file before and after a change.
type Delta struct{ Before, After File }

// EditsText reports whether the delta turns one text file into another.
func (d Delta) EditsText() bool { return d.Before.IsText() && d.After.IsText() }

// IsText reports whether f is a regular file whose content is known and is not binary.
func (f File) IsText() bool {
	return f.Exists && f.Mode.IsRegular() && f.Unstored == "" && !Binary(f.Text)
}

// Same reports whether two files have the same content and mode.
func (f File) Same(g File) bool { return f.sameContent(g) && f.Mode == g.Mode }

// sameContent compares all but permissions.
func (f File) sameContent(g File) bool {
	return f.Exists == g.Exists && f.Mode.Type() == g.Mode.Type() && f.Text == g.Text && f.BOM == g.BOM && f.Unstored == g.Unstored
}

// Onto applies the delta to f by a three-way merge. It reports false on a conflict.
func (d Delta) Onto(f File) (File, bool) {
	next := f
	next.Shared = d.After.Shared
	switch {
	case f.sameContent(d.After), d.Before.sameContent(d.After):
	case f.sameContent(d.Before):
		next.Exists, next.Text, next.BOM, next.Unstored = d.After.Exists, d.After.Text, d.After.BOM, d.After.Unstored
		if !d.After.Exists || !f.Exists || f.Mode.Type() != d.After.Mode.Type() {
			next.Mode = d.After.Mode
		}
	case d.EditsText() && f.IsText():
		var ok bool
		next.Text, ok = merge(d.Before.Text, d.After.Text, f.Text)
		if !ok {
			return f, false
		}
		if f.BOM == d.Before.BOM {
			next.BOM = d.After.BOM
		}
	default:
		return f, false
	}
	if f.Exists && f.Mode == d.Before.Mode { // Permissions that someone has changed since are kept.
		next.Mode = d.After.Mode
	}
	return next, true
}
