package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"syscall"

	"belay/internal/config"
	"belay/internal/debuglog"
	"belay/internal/gitpatch"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/secrets"
	"belay/memory"
	"belay/server/agent/history"
)

// These methods work on what a session has stored. Most can run during a turn: they wait
// until it lets go of the lock, as it does whenever it waits itself.

// Review returns the changes in a scope, by turn, file and hunk.
func (s *Session) Review(scope history.Scope) ([]history.TurnReview, error) {
	return s.history.Review(scope)
}

// Pending returns the changes that await review, and whether there is an undo to reverse.
func (s *Session) Pending() ([]history.TurnReview, bool, error) { return s.history.Pending() }

// Diff returns the changes in a scope as a unified diff, without their secrets.
func (s *Session) Diff(ctx context.Context, scope history.Scope) (string, error) {
	vault, err := s.prepareDiff(ctx)
	if err != nil {
		return "", err
	}
	diff, err := s.history.Diff(scope, vault)
	return cmp.Or(diff, "There are no changes."), err
}

// Patch is [Session.Diff] for git apply.
func (s *Session) Patch(ctx context.Context, scope history.Scope) (*gitpatch.Patch, error) {
	vault, err := s.prepareDiff(ctx)
	if err != nil {
		return nil, err
	}
	return s.history.Patch(scope, vault)
}

// prepareDiff brings the history up to date, and returns the secrets that a diff must hide.
func (s *Session) prepareDiff(ctx context.Context) (*secrets.Vault, error) {
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	return s.project.scanForSecrets(ctx)
}

// CatchUp records what commands have changed since the last turn, which may take an ask.
// It does nothing if the session is at work, here or in another process.
func (s *Session) CatchUp(ctx context.Context) error {
	_, state, err := s.project.Store.Find(s.id)
	if err != nil || state.Watch == "" {
		return err
	}
	err = s.update(ctx, func() error { return s.catchUpIfIdle(ctx, true) })
	if errors.Is(err, memory.ErrBusy) {
		return nil
	}
	return err
}

func (s *Session) catchUpIfIdle(ctx context.Context, mayAsk bool) error {
	if s.record.InTurn {
		return nil
	}
	return s.checkpoints.CatchUp(ctx, mayAsk)
}

// Keep marks the hunks in a scope as reviewed.
func (s *Session) Keep(ctx context.Context, scope history.Scope) error {
	return s.update(ctx, func() error { return errors.Join(s.history.Keep(scope), s.reloadCheckpoint()) })
}

// Undo takes back the changes in a scope, and says what became of each file.
func (s *Session) Undo(ctx context.Context, scope history.Scope) (string, error) {
	return s.changeFiles(ctx, func(ctx context.Context) (string, error) {
		if s.record.InTurn && scope == (history.Scope{Force: scope.Force}) { // The user does not mean an earlier turn.
			scope.Turn, scope.All = s.record.Turns, true
		}
		return s.history.Undo(ctx, scope)
	})
}

// Redo reverses the last undo.
func (s *Session) Redo(ctx context.Context) (string, error) {
	return s.changeFiles(ctx, s.history.Redo)
}

// Rewind takes back a message and all that followed, in the files and in the conversation.
// It fails during a turn.
func (s *Session) Rewind(ctx context.Context, scope history.Scope) (string, error) {
	report, err := s.rewind(ctx, scope)
	if errors.Is(err, history.ErrDeclined) {
		return "Nothing was rewound.", nil
	}
	return report, err
}

func (s *Session) rewind(ctx context.Context, scope history.Scope) (string, error) {
	if scope.Turn < 1 || scope.Path != "" || scope.Hunk != "" {
		return "", config.Errorf("give the number of the first turn to take back")
	}
	return s.changeFiles(ctx, func(ctx context.Context) (string, error) {
		if s.record.InTurn {
			return "", errTurnRunning
		}
		_, existed := s.record.Typed(scope.Turn, scope.Steer)
		report, err := s.history.Rewind(ctx, scope)
		if _, exists := s.record.Typed(scope.Turn, scope.Steer); existed && !exists { // One that failed may still have gone back.
			err = cmp.Or(err, s.log.Rewound())
		}
		return report, err
	})
}

// changeFiles runs an undo or a redo, once all that commands have done so far is on record.
// Between turns it stops background commands first. A running turn still needs them.
func (s *Session) changeFiles(ctx context.Context, change func(context.Context) (string, error)) (report string, err error) {
	s.mu.Lock()
	ctx, cancel := s.cancellable(ctx)
	s.mu.Unlock()
	defer cancel()
	if s.project.Store.SpendReserve() {
		defer s.project.Store.FillReserve()
	}
	err = s.update(ctx, func() (err error) {
		if n := s.jobs.Running(); n > 0 && !s.record.InTurn {
			s.user.Notify("Stopping %s.", plain.Count(n, "background command"))
			s.jobs.Close()
		}
		if s.record.InTurn {
			err = s.checkpoints.CollectSoFar(ctx)
		} else {
			err = s.checkpoints.CatchUp(ctx, true)
		}
		if err != nil {
			return err
		}
		report, err = change(ctx)
		return cmp.Or(s.reloadCheckpoint(), err)
	})
	if errors.Is(err, syscall.ENOSPC) {
		err = fmt.Errorf("%w. Nothing is lost: free some space, and run it again", err)
	}
	return report, err
}

func (s *Session) reloadCheckpoint() error {
	if !s.record.InTurn {
		return nil
	}
	return s.checkpoints.Reload()
}

// Rename sets the session's title, and returns it as it is stored.
func (s *Session) Rename(ctx context.Context, title string) (string, error) {
	vault, err := s.project.scanForSecrets(ctx)
	if err != nil {
		return "", err
	}
	title = plain.Brief(vault.Redact(title), 200)
	return title, s.update(ctx, func() error {
		s.record.Title = title
		return s.record.Commit()
	})
}

// Revoke removes some of the rules that hold for this session alone.
func (s *Session) Revoke(ctx context.Context, rules []policy.Rule) error {
	return s.update(ctx, func() error {
		s.record.Rules = policy.RemoveRules(s.record.Rules, rules)
		return s.record.Commit()
	})
}

// update runs change with the session locked and claimed.
func (s *Session) update(ctx context.Context, change func() error) (err error) {
	defer debuglog.Recover(&err)
	if err := s.record.Lock(ctx); err != nil {
		return err
	}
	defer s.record.Unlock()
	if err := s.record.Claim(); err != nil {
		return err
	}
	defer s.release()
	if !s.record.InTurn { // Another process may have added a folder.
		s.project.useDirs(s.record.Dirs, nil)
	}
	if err := s.record.Flush(); err != nil { // The history is read from the store.
		return err
	}
	return change()
}

// release lets other processes have the session, unless a turn or a background command is
// still at work on it. After a failed write it lets go all the same, so that the next claim
// starts from what is stored, and closes any call that lost its result.
func (s *Session) release() {
	if !s.record.InTurn && (s.jobs.Running() == 0 || s.record.WriteFailed()) {
		s.record.Release()
	}
}

// catchUpWhenJobsEnd scans the project as soon as the background commands have ended, so
// that what the user does after that is plainly theirs.
func (s *Session) catchUpWhenJobsEnd() {
	s.jobWatchers.Go(func() {
		s.jobs.Wait()
		ctx := context.Background()
		if err := s.update(ctx, func() error { return s.catchUpIfIdle(ctx, false) }); err != nil {
			slog.Warn("catching up is left to the next turn", "session", s.id, "error", err)
		}
	})
}
