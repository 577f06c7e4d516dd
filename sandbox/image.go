package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"time"

	"github.com/docker/docker/api/types/image"
	"github.com/tailscale/hujson"
)

// devContainerImage returns the image that the project's dev container names,
// or "". Nothing else in that file is used: its mounts, arguments and build
// steps would let a project choose its own confinement.
func devContainerImage(root string) string {
	for _, name := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
		var file struct{ Image string }
		data, err := hujson.Standardize([]byte(readSmall(filepath.Join(root, name))))
		// The name is shown to the user and goes into URLs.
		if err == nil && json.Unmarshal(data, &file) == nil && regexp.MustCompile(`^\w[\w.:@-]*(/\w[\w.:@-]*)*$`).MatchString(file.Image) {
			return file.Image
		}
	}
	return ""
}

// languageImage returns the official image for the project's language.
func languageImage(root string) string {
	for _, language := range []struct{ manifest, image string }{
		{"go.mod", "golang:1.26"},
		{"Cargo.toml", "rust:1"},
		{"pyproject.toml", "python:3"},
		{"requirements.txt", "python:3"},
		{"setup.py", "python:3"},
		{"Gemfile", "ruby:3"},
		{"pom.xml", "maven:3"},
		{"package.json", "node:lts"}, // last, as projects in any language have one
	} {
		if exists(filepath.Join(root, language.manifest)) {
			return language.image
		}
	}
	return "buildpack-deps:stable"
}

// MissingImage returns the image that must be pulled before a command can run,
// or "". The caller asks the user, and then calls Pull.
func (s *Sandbox) MissingImage() string {
	if s.engine == nil || !s.engine.missing.Load() {
		return ""
	}
	return s.engine.image
}

// Pull fetches the missing image, if any, and reports progress twice a second
// at most.
func (s *Sandbox) Pull(ctx context.Context, progress func(line string)) error {
	name := s.MissingImage()
	if name == "" {
		return nil
	}
	events, err := s.engine.api.ImagePull(ctx, name, image.PullOptions{})
	if err == nil {
		defer events.Close()
		err = followPull(events, func(done, total int64) {
			progress(fmt.Sprintf("Pulling %s: %d of %d MB", name, done>>20, total>>20))
		})
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("pull %s: %w (if it needs a login, run `docker pull %[1]s` yourself)", name, err)
	}
	s.engine.missing.Store(false)
	return nil
}

// followPull reads the engine's account of a pull, which is also where it
// reports a failure.
func followPull(events io.Reader, report func(done, total int64)) error {
	type amount struct{ Current, Total int64 }
	layers := map[string]amount{}
	var reported time.Time
	for decoder := json.NewDecoder(events); ; {
		var event struct {
			ID, Status, Error string
			ProgressDetail    amount
		}
		err := decoder.Decode(&event)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case event.Error != "":
			return errors.New(event.Error)
		case event.Status == "Downloading":
			layers[event.ID] = event.ProgressDetail
		case event.Status == "Download complete":
			layers[event.ID] = amount{layers[event.ID].Total, layers[event.ID].Total}
		}
		if time.Since(reported) >= time.Second/2 {
			var sum amount
			for _, layer := range layers {
				sum = amount{sum.Current + layer.Current, sum.Total + layer.Total}
			}
			report(sum.Current, sum.Total)
			reported = time.Now()
		}
	}
}
