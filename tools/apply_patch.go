package tools

import (
	"fmt"
	"strings"
)

func applyPatch() tool {
	type args struct{ Input string }
	return define("apply_patch",
		"Change files with a patch, all or nothing. Between *** Begin Patch and *** End Patch it has *** Add File:, *** Delete File: or "+
			"*** Update File: (then *** Move to:, if wanted) and @@ hunks.",
		"input", `{"input": {"type": "string", "minLength": 1, "maxLength": 1048576}}`,
		func(env *Env, a args) (Action, error) {
			files, err := parsePatch(a.Input)
			if err != nil {
				return Action{}, err
			}
			b := env.newBatch()
			for _, f := range files {
				if err := f.addTo(b); err != nil {
					return Action{}, fmt.Errorf("nothing was changed: %w", err)
				}
			}
			return b.propose()
		})
}

func (f filePatch) addTo(b *batch) error {
	switch f.verb {
	case "Delete":
		return fileEdit{Path: f.path, Delete: true}.addTo(b)
	case "Add":
		var content strings.Builder
		for _, h := range f.hunks {
			for _, line := range h.side('-') {
				content.WriteString(line + "\n")
			}
		}
		return fileEdit{Path: f.path, Content: new(content.String())}.addTo(b)
	}

	d, err := b.open(f.path)
	if err == nil && f.hunks != nil {
		err = d.patch(f.hunks)
	}
	switch {
	case err != nil:
		return err
	case f.moveTo != "":
		return fileEdit{Path: f.path, MoveTo: f.moveTo}.addTo(b)
	case f.hunks == nil:
		return fmt.Errorf("the patch has no hunk for %s", d.name)
	}
	return nil
}

func (d *draft) patch(hunks []hunk) error {
	if err := d.checkEditable(); err != nil {
		return err
	}
	for _, h := range hunks {
		if err := d.checkEncoding("", strings.Join(h.lines, "\n")); err != nil {
			return err
		}
	}
	text, err := applyHunks(d.text, hunks)
	if err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	d.text = text
	return nil
}
