package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/snapshot"
	"belay/memory"
	"belay/server/agent/markup"
	"belay/server/agent/record"
	"belay/server/agent/tasks"
)

// A ConflictError reports a task whose changes collide with the project's. Nothing was changed.
type ConflictError struct {
	TaskID string
	Files  []string
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("nothing was applied, as the project has changed in the same places in %s. To hand that back to the task, run `task update %s`",
		strings.Join(e.Files, ", "), e.TaskID)
}

// ApplyTask merges a task's changes into the project, as a turn of the session, and says what changed.
func (s *Session) ApplyTask(ctx context.Context, g tasks.Group) (string, error) {
	if g.Summary().Status.Active() {
		return "", tasks.ActiveError(g.Summary().ID)
	}
	t := g.Best()
	release, err := t.Claim()
	if err != nil {
		return "", err
	}
	defer release()
	vault, err := s.project.scanForSecrets(ctx)
	if err != nil {
		return "", err
	}

	var report string
	err = s.update(ctx, func() error {
		if s.record.InTurn {
			return errTurnRunning
		}
		s.record.Redact = vault.Redact
		if err := s.checkpoints.CatchUp(ctx, true); err != nil {
			return err
		}
		defer s.log.TrimAll()
		report, err = s.merge(ctx, t, func(changes []snapshot.Change) (func(), error) { return s.recordApplied(ctx, t, changes) })
		return err
	})
	return report, err
}

// recordApplied puts a task's changes on record as a new turn, before they are made.
func (s *Session) recordApplied(ctx context.Context, t *tasks.Task, changes []snapshot.Change) (retract func(), err error) {
	r, ws := s.record, s.project.Workspace
	typed := r.Redact(fmt.Sprintf("Apply task %s: %s", t.ID, plain.Brief(t.Prompt, 200)))
	r.Turns++
	r.Title = cmp.Or(r.Title, plain.Brief(typed, 60))
	note := "The user has merged in the work of a task, which changed these files. Nothing is asked of you.\n" +
		markup.Wrap("attachment", markup.Clip(typed+"\n"+strings.Join(snapshot.Changed(ws, changes), "\n"), 2000))
	entry := record.Note(note)
	entry.Typed, entry.Plan, entry.AppliesTask = typed, r.Plan, true
	checkpoint := memory.Checkpoint{Turn: r.Turns, Time: time.Now().UTC(), Head: ws.Head(ctx), Changes: changes}
	r.StageCheckpoint(checkpoint)
	if err := r.Commit(entry); err != nil {
		return nil, err
	}
	s.user.Emit(chat.Event{Type: chat.EventMessage, Turn: r.Turns, Text: typed})
	return func() {
		checkpoint.Changes = nil
		r.StageCheckpoint(checkpoint)
		_ = r.Commit(record.Note("That merge failed, and changed nothing.")) // Undo skips a change that was never made.
	}, nil
}

// merge makes all of a claimed task's changes in the project, or none, and then removes its
// copy. journal puts them on record first.
func (s *Session) merge(ctx context.Context, t *tasks.Task, journal func([]snapshot.Change) (retract func(), err error)) (report string, err error) {
	p, ws := s.project, s.project.Workspace
	changes, left, err := t.Changes(ctx)
	if err == nil {
		err = t.SaveChanges(changes)
	}
	if err != nil {
		return "", err
	}
	ws.Refresh(ctx)
	rebased, conflicts, err := snapshot.Rebase(ws, changes, t.Blobs(), p.blobs)
	if err = cmp.Or(err, p.blobs.Sync()); err != nil {
		return "", err
	}
	if conflicts != nil {
		conflict := &ConflictError{TaskID: t.ID}
		for _, path := range conflicts {
			conflict.Files = append(conflict.Files, ws.Name(path))
		}
		return "", conflict
	}

	report = fmt.Sprintf("Task %s has no change that the project lacks.", t.ID)
	if files := snapshot.Changed(ws, rebased); len(rebased) > 0 {
		s.record.Log("task_applied", audit.Fields{"task": t.ID, "session": t.SessionID, "files": strings.Join(files, ", ")})
		retract, err := journal(rebased)
		if err != nil {
			return "", err
		}
		quarantine := p.Store.QuarantineDir(s.id)
		if err := failures(snapshot.Replay(ctx, ws, rebased, p.blobs, quarantine)); err != nil {
			if failures(snapshot.Replay(context.WithoutCancel(ctx), ws, snapshot.Invert(rebased), p.blobs, quarantine)) != nil {
				return "", fmt.Errorf("only a part was applied, which undo takes back: %w", err)
			}
			retract()
			return "", fmt.Errorf("nothing was applied: %w", err)
		}
		report = fmt.Sprintf("Applied task %s: %s.", t.ID, plain.Brief(strings.Join(files, ", "), 2000))
	}

	t.Applied = time.Now().UTC()
	if err := t.SetAside(left.Ignored); err != nil {
		return report, errors.Join(err, t.Save()) // The copy stays, as it alone has those files.
	}
	if left.Ignored != nil {
		report += fmt.Sprintf("\nThese were not applied, as git ignores them, and are in %s: %s.", t.Aside, plain.Brief(strings.Join(snapshot.Changed(ws, left.Ignored), ", "), 300))
	}
	if left.TooLarge != nil {
		return report + fmt.Sprintf("\nThese are too large to merge, and stay in %s: %s.", t.Folder, strings.Join(left.TooLarge, ", ")), t.Save()
	}
	return report, errors.Join(t.Save(), p.dropCopy(t))
}
