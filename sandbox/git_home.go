package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"belay/internal/debuglog"
	"belay/internal/filetree"
	"belay/internal/gitconfig"
)

// readGitSettings starts to read the user's name and those of their settings that shape a
// commit, but none that holds a credential. Filters such as git-lfs and a wish for signed
// commits are kept, so that git fails rather than ignore them. The result waits for git.
func (p *planner) readGitSettings() func() []string {
	const wanted = `^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile)|` +
		`pull\.(rebase|ff)|push\.(default|autosetupremote)|(commit|tag)\.gpgsign|filter\..+\.(clean|smudge|process|required))$`
	settings := sync.OnceValue(func() []string {
		return p.git.List(p.ctx, p.roots[0], "config", "--global", "--includes", "-z", "--get-regexp", wanted)
	})
	go func() {
		defer debuglog.Recover(nil) // The caller of settings meets the same panic.
		settings()
	}()
	return settings
}

// addGitSettings gives commands the user's settings for git.
func (p *planner) addGitSettings(cmd Command) {
	// Git's maintenance detaches itself, and would be killed midway with its command.
	var config strings.Builder
	config.WriteString("[safe]\ndirectory = *\n[gc]\nauto = 0\n[maintenance]\nauto = false\n")
	if !cmd.GitWrite { // To see whether a file has changed, git-lfs stores a copy of it.
		fmt.Fprintf(&config, "[lfs]\nstorage = %q\n", p.tmp+"/.git-lfs")
	}
	ignore := join(p.dirFromEnv("XDG_CONFIG_HOME", ".config"), "git/ignore")
	for _, entry := range p.gitSettings() {
		key, value, hasValue := strings.Cut(entry, "\n")
		dot := strings.LastIndex(key, ".")
		section, name := key[:max(dot, 0)], key[dot+1:]
		if filter, ok := strings.CutPrefix(section, "filter."); ok {
			section = "filter " + gitconfig.Quote(filter)
		}
		if !hasValue {
			value = "true"
		}
		if name == "excludesfile" {
			ignore = absFrom(p.home, strings.TrimPrefix(value, "~/"))
		} else {
			fmt.Fprintf(&config, "[%s]\n%s = %s\n", section, name, gitconfig.Quote(value))
		}
	}
	p.addSettings(".gitconfig", config.String())
	p.addSettings(".config/git/attributes", p.readUserFile(join(p.dirFromEnv("XDG_CONFIG_HOME", ".config"), "git/attributes")))
	p.addSettings(".config/git/ignore", p.readUserFile(ignore)+p.maskedIgnoreRules(cmd))
}

// maskedIgnoreRules returns ignore rules for the masked files, or git would record their
// placeholders with `add -A` and `stash -u`.
func (p *planner) maskedIgnoreRules(cmd Command) (rules string) {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for path := range cmd.View.Masked {
		for _, root := range p.roots {
			if cmd.GitWrite && filetree.Within(path, root) {
				rules += "\n" + escape.Replace(path[len(root):]) + "\n"
			}
		}
	}
	return rules
}

// forceRealGit keeps the right to write git's folders for the real git: an
// earlier command may have left a program of that name on the PATH, or settings
// in the private home that name one.
func (p *planner) forceRealGit() {
	p.vars["GIT_CONFIG_GLOBAL"] = filepath.Join(p.guestHome, ".gitconfig")
	if p.kind == Native && p.git.Path != "" {
		bin := p.mkdir(p.TempDir, "git-path")
		p.noteError(os.Symlink(p.git.Path, filepath.Join(bin, "git")))
		p.add(opRead, bin, "/.git-path")
		p.vars["PATH"] = "/.git-path:" + p.vars["PATH"]
	}
}
