package gitconfig

import (
	"strings"
	"testing"
)

func TestOnlySettingsThatRunNothingAreHarmless(t *testing.T) {
	for want, settings := range map[bool]string{
		true: `user.email=a@example.com User.Name=Ada branch.fix/v1.2.merge=refs/heads/x remote.origin.url=git@example.com:a/b
			remote.origin.url=https://example.com/a submodule.lib.url=../lib pull.rebase=true`,
		false: `core.hooksPath=h core.fsmonitor=x core.editor=x core.pager=x core.sshCommand=x core.worktree=/ alias.st=!x include.path=x
			includeIf.gitdir:/.path=x filter.a.clean=x diff.a.textconv=x merge.a.driver=x credential.helper=x gpg.program=x
			remote.a.uploadpack=x remote.a.vcs=x submodule.a.update=!x url.x.insteadOf=y protocol.ext.allow=always extensions.worktreeConfig=true
			remote.a.url=ext::x remote.a.url=x://y remote.a.url=--upload-pack=x branch.a.remote=ext::x user.a.name=x user=x =x`,
	} {
		for setting := range strings.FieldsSeq(settings) {
			if key, value, _ := strings.Cut(setting, "="); Harmless(key, value) != want {
				t.Errorf("Harmless(%q, %q) is not %v", key, value, want)
			}
		}
	}
}
