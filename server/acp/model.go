package acp

import (
	"context"
	"reflect"
	"slices"
	"time"

	"belay/internal/config"
	"belay/internal/debuglog"
	"belay/server/agent"
)

// modelWait is how long the opening of a thread waits for its model, which a local
// server may have to load first.
const modelWait = 3 * time.Second

// A modelState is what a thread knows of its model.
type modelState struct {
	found   *agent.ModelChoice // nil until the first search has ended
	foundBy modelSettings
	effort  string
	efforts []string // all that the thread has had, so that the user can go back to a rare one
}

// modelSettings are those that decide what the model's picker holds.
type modelSettings struct {
	endpoint  config.Endpoint
	providers map[string]config.Values
}

// searchForModel begins the first search for the thread's model, and gives it a moment to end.
func (s *session) searchForModel(request context.Context) {
	s.work.Go(func() {
		defer close(s.searched)
		defer debuglog.Recover(nil)
		s.refreshModel(s.ctx)
	})
	select {
	case <-s.searched:
	case <-request.Done():
	case <-time.After(modelWait):
	}
}

// refreshModel brings the thread's modelState up to date. It asks the model's server only
// if the settings have changed, or had led to no model.
func (s *session) refreshModel(ctx context.Context) {
	settings, effort, ok := s.readModelSettings()
	if !ok {
		return
	}
	s.mu.Lock()
	s.model.effort = effort
	if !slices.Contains(s.model.efforts, effort) {
		s.model.efforts = append(s.model.efforts, effort)
	}
	known := s.model.found != nil && s.model.found.Name != "" && reflect.DeepEqual(settings, s.model.foundBy)
	s.mu.Unlock()
	if known {
		return
	}

	found, err := s.agent.Models(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	// If the user has chosen again meanwhile, a later search has the answer.
	if now, _, _ := s.readModelSettings(); err == nil && reflect.DeepEqual(settings, now) {
		s.model.found, s.model.foundBy = &found, settings
	}
}

// readModelSettings leaves a fault in the settings for the next turn to report.
func (s *session) readModelSettings() (_ modelSettings, effort string, ok bool) {
	set, _, err := s.agent.Settings()
	effort, set.ReasoningEffort = set.ReasoningEffort, ""
	return modelSettings{set.Endpoint, set.Providers}, effort, err == nil
}

// missingModel returns why the thread has no model, if it has no provider to switch to either.
func (s *session) missingModel() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.model.found; found != nil && len(found.Providers) == 0 && lacksModel(found.Err) {
		return found.Err
	}
	return nil
}
