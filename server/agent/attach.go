package agent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/workspace"
	"belay/tools"
)

// An Attachment is something that the user shows the model with a message.
type Attachment struct {
	Path string
	// Text is the whole file, of which Span, if set, is the part that is meant.
	Text string
	Span *workspace.Span
}

// Attach reads the files that the user names, from the process's own folder.
func (a *Agent) Attach(names ...string) (all []Attachment, err error) {
	for _, name := range names {
		path, _ := filepath.Abs(name) // if it fails, so does the read
		f, err := a.workspace.ReadAnywhere(path)
		if err != nil {
			return nil, config.Errorf("cannot attach %w", err)
		}
		all = append(all, Attachment{Path: f.Path, Text: f.Text})
	}
	return all, nil
}

// takeImages adds the attachments that are images to the input's own, and checks
// them all.
func (in *Input) takeImages() error {
	in.Images = slices.Clone(in.Images)
	for _, a := range in.Attachments {
		if a.isImage() {
			in.Images = append(in.Images, chat.Image{Data: []byte(a.Text)})
		}
	}
	for i, image := range in.Images {
		checked, err := chat.NewImage(image.Data)
		if err != nil {
			return config.Errorf("%w", err)
		}
		in.Images[i] = checked
	}
	return nil
}

func (a Attachment) isImage() bool {
	return chat.IsImage([]byte(a.Text[:min(len(a.Text), 512)])) && workspace.Binary(a.Text)
}

// attach returns an attachment as the model is shown it, and what that shows of its file.
func (t *turn) attach(a Attachment) (wrapped string, saw []tools.Sighting) {
	attributes := []string{"path", t.workspace.Name(a.Path)}
	t.stored.HasRead, t.inHand = true, append(t.inHand, a.Path)
	text := a.Text
	if !workspace.Binary(text) {
		text = t.env.Show(a.Path, text)
	}
	switch {
	case a.isImage():
		text = "[An image, which comes with this message.]"
	case workspace.Binary(text):
		t.notice("The model is given only the name of %s: it is neither text nor a PNG, JPEG, GIF or WebP image.", t.workspace.Name(a.Path))
		text = "[A binary file.]"
	case a.Span != nil:
		span := a.Span.Follow(a.Text, text)
		first := 1 + strings.Count(text[:span.Start], "\n")
		text = text[span.Start:span.End]
		attributes = append(attributes, "lines", fmt.Sprintf("%d-%d", first, first+strings.Count(strings.TrimSuffix(text, "\n"), "\n")))
	case len(text) <= t.env.Budget:
		saw = []tools.Sighting{t.env.Seen.Whole(a.Path, a.Text)}
	}

	text = clip(text, t.env.Budget)
	if !workspace.Within(a.Path, t.workspace.Roots()...) {
		text = t.external("file", a.Path, text)
	}
	return wrap("attachment", text, attributes...), saw
}

func (t *turn) attachSelection(s *tools.Selection) []string {
	selected, _ := t.attach(Attachment{Path: s.Path, Text: s.Text, Span: &s.Span})
	parts := []string{selected}
	if len(s.Diagnostics) > 0 {
		found := clip(t.vault.Redact(strings.Join(s.Diagnostics, "\n")), t.env.Budget)
		parts = append(parts, wrap("attachment", found, "diagnostics", t.workspace.Name(s.Path)))
	}
	return append(parts, note("The user has selected those lines. Change them as asked, with edit_file, and leave the rest of the file as it is.").Text)
}
