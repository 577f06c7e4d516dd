package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
)

// choose settles the kind of sandbox, and its backend unless that is unconfined.
func (s *Sandbox) choose(ctx context.Context) error {
	root := s.cfg.Roots[0]
	switch s.cfg.Kind {
	case None, External:
		s.kind = s.cfg.Kind
		return nil
	case Native:
		return s.useNative(ctx)
	case Docker:
		return s.useDocker(ctx, cmp.Or(s.cfg.Image, devContainerImage(root), languageImage(root)))
	case Auto, "":
		s.chooseBest(ctx, root)
		return context.Cause(ctx)
	}
	return fmt.Errorf("unknown sandbox %q: use auto, docker, native, external or none", s.cfg.Kind)
}

func (s *Sandbox) chooseBest(ctx context.Context, root string) {
	var noDocker error
	if image := cmp.Or(s.cfg.Image, devContainerImage(root)); image != "" {
		noDocker = s.useDocker(ctx, image)
		if noDocker == nil {
			return
		}
		s.fallbackReason = fmt.Sprintf("without the image %s: %v", image, noDocker)
	}
	noNative := s.useNative(ctx)
	if noNative == nil {
		return
	}
	if noDocker == nil {
		noDocker = s.useDocker(ctx, languageImage(root))
	}
	if noDocker != nil {
		s.kind, s.fallbackReason = None, fmt.Sprintf("%v; %v", noNative, noDocker)
	}
}

// namespaces is the backend of the native sandbox.
type namespaces struct {
	probeCache string // the file that records a successful probe
}

func (s *Sandbox) useNative(ctx context.Context) error {
	if runtime.GOOS == "darwin" {
		return s.useSeatbelt(ctx, systemSeatbelt())
	}
	n := namespaces{probeCache: filepath.Join(s.cfg.Cache, "probed")}
	memory, err := n.probe(ctx)
	if err != nil {
		return err
	}
	s.kind, s.backend, s.limits.Memory = Native, n, memory/2
	return nil
}

func (s *Sandbox) useSeatbelt(ctx context.Context, backend seatbelt) error {
	if err := backend.probe(ctx); err != nil {
		return fmt.Errorf("the native sandbox failed its trial (%w): use Docker", err)
	}
	s.kind, s.backend, s.cfg.NoTrace = Native, backend, true
	return nil
}

func (s *Sandbox) useDocker(ctx context.Context, image string) error {
	engine, err := dialEngine(ctx, s.host, image, s.cfg.Runtime)
	if err != nil {
		return err
	}
	s.kind, s.backend, s.engine, s.limits.Memory = Docker, engine, engine, engine.memory/2
	return nil
}
