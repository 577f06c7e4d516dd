package acp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/workspace"
	"belay/server/agent"
)

// input reads a prompt. What is attached leaves its name in the text, where it stood.
func (s *session) input(blocks []sdk.ContentBlock) (in agent.Input, err error) {
	for i, b := range blocks {
		var text string
		switch {
		case b.Text != nil:
			text = b.Text.Text
		case b.Image != nil:
			var data []byte
			data, err = decode(b.Image.Data)
			text, in.Images = "[Image]", append(in.Images, chat.Image{Data: data})
		case b.ResourceLink != nil:
			text, err = s.link(&in, b.ResourceLink.Uri)
		case b.Resource != nil:
			text, err = s.embed(&in, b.Resource.Resource)
		default:
			err = config.Errorf("Belay takes text, images and resources, but no audio")
		}
		if err != nil {
			return in, fmt.Errorf("part %d of the message: %w", i+1, err)
		}
		if in.Text != "" && text != "" && !strings.ContainsAny(in.Text[len(in.Text)-1:]+text[:1], " \t\n") {
			in.Text += " "
		}
		in.Text += text
	}
	return in, nil
}

// link attaches a file. A folder or an address is only named, for the model's tools.
func (s *session) link(in *agent.Input, uri string) (mention string, err error) {
	path, isFile := pathOf(uri)
	if !isFile {
		return uri, nil
	}
	if info, missing := os.Stat(path); missing != nil || !info.IsDir() {
		var files []agent.Attachment
		files, err = s.agent.Attach(path)
		in.Attachments = append(in.Attachments, files...)
	}
	return "@" + s.workspace.Name(path), err
}

// embed attaches content that came with the message.
func (s *session) embed(in *agent.Input, r sdk.EmbeddedResourceResource) (mention string, err error) {
	var uri, text string
	if blob := r.BlobResourceContents; blob != nil {
		var data []byte
		data, err = decode(blob.Blob)
		uri, text = blob.Uri, string(data)
	} else {
		uri, text = r.TextResourceContents.Uri, r.TextResourceContents.Text
	}
	a := agent.Attachment{Path: uri, Text: text}
	if path, isFile := pathOf(uri); isFile {
		a = s.inFile(path, text, lineInURI(uri))
	}
	in.Attachments = append(in.Attachments, a)
	return "@" + s.workspace.Name(a.Path), err
}

// inFile returns a text as a span of its file, if it is only a part of it. So it has
// its line numbers, and a secret that begins above it is still known for one.
func (s *session) inFile(path, text string, line int) agent.Attachment {
	if whole, err := s.workspace.ReadAnywhere(path); err == nil && text != whole.Text && text != "" {
		rest := whole.Text
		for ; line > 1 && rest != ""; line-- {
			_, rest, _ = strings.Cut(rest, "\n")
		}
		if at := strings.Index(rest, text); at >= 0 {
			at += len(whole.Text) - len(rest)
			return agent.Attachment{Path: path, Text: whole.Text, Span: &workspace.Span{Start: at, End: at + len(text)}}
		}
	}
	return agent.Attachment{Path: path, Text: text}
}

// lineInURI reads the line of a URI that ends as #L12:20 does, or else returns zero.
func lineInURI(uri string) (line int) {
	_, fragment, _ := strings.Cut(uri, "#")
	_, _ = fmt.Sscanf(fragment, "L%d", &line)
	return line
}

// pathOf returns where a file URI leads, free of links.
func pathOf(uri string) (path string, isFile bool) {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || cmp.Or(u.Host, "localhost") != "localhost" {
		return "", false
	}
	path = filepath.FromSlash(u.Path)
	if !filepath.IsAbs(path) {
		path = strings.TrimPrefix(path, `\`) // it stands before a drive letter
	}
	if !filepath.IsAbs(path) {
		return "", false
	}
	path, err = workspace.Real(path)
	return path, err == nil
}

func decode(text string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, config.Errorf("%w", err)
	}
	return data, nil
}
