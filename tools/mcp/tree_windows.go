package mcp

import (
	"cmp"
	"fmt"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// essentialVariables are the variables that a program needs in order to start.
const essentialVariables = `PATH PATHEXT COMSPEC SYSTEMROOT SYSTEMDRIVE WINDIR PROGRAMFILES PROCESSOR_ARCHITECTURE
	USERNAME USERPROFILE HOME HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA TEMP TMP LANG`

// A processTree is a job whose processes end when its one handle is closed, which
// Windows does when Belay exits, even in a crash.
type processTree struct{ job windows.Handle }

func newProcessTree() (*processTree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job for it: %w", err)
	}
	t := &processTree{job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		t.kill()
		return nil, fmt.Errorf("set up its job: %w", err)
	}
	return t, nil
}

func (t *processTree) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	if err := cmd.Start(); err != nil {
		return err
	}
	var assigned error
	err := cmd.Process.WithHandle(func(process uintptr) {
		assigned = windows.AssignProcessToJobObject(t.job, windows.Handle(process))
	})
	if err = cmp.Or(err, assigned); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return fmt.Errorf("put it in its job: %w", err)
	}
	return nil
}

func (t *processTree) terminate() { _ = windows.TerminateJobObject(t.job, 1) }

func (t *processTree) kill() { _ = windows.CloseHandle(t.job) }
