package agent

import (
	"os"

	"belay/internal/config"
	"belay/memory"
)

// DeleteSession deletes a stored session, whatever its project, with its checkpoints and
// audit log. It fails with [memory.ErrBusy] while the session has work in any process.
// The notices say what else the store gave up to stay within its quota.
func DeleteSession(sources config.Sources, id string) (notices []string, err error) {
	set, _, err := sources.Load("")
	if err != nil {
		return nil, err
	}
	store := memory.New(sources.Dirs.Data)
	run, err := store.Claim(id)
	if err != nil {
		return nil, err
	}
	err = run.Delete()
	if err == nil {
		err = os.RemoveAll(sources.Dirs.AuditLog(run.ID))
	}
	run.Release()
	if err != nil {
		return nil, err
	}
	pruned, err := store.Sweep(set.StoreQuota())
	return pruned.Notices(), err
}
