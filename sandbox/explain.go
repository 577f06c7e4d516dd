package sandbox

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"belay/internal/plain"
)

// What programs print when they meet one of the sandbox's walls.
const (
	signsOfNoNetwork = `network is unreachable|could(n't| not) resolve (host|proxy)|temporary failure in name resolution|` +
		`name or service not known|no such host|dial (tcp|udp): lookup|proxyconnect tcp|EAI_AGAIN|ENOTFOUND|ENETUNREACH|UnknownHostException|dns error|` +
		`x509: OSStatus` // Go cannot check a certificate under Seatbelt.
	signsOfCredentials = `permission denied \(publickey|host key verification failed|could not read (username|password)|` +
		`terminal prompts disabled|fatal: authentication failed|gpg failed to sign|failed to write commit object|` +
		`no secret key|\bE401\b|ENEEDAUTH|reading https://\S+ 40[13] |unable to locate credentials|` +
		`/\.(ssh|aws|kube|gnupg|docker|netrc)\b.*no such file`
	signsOfNoServer  = `connection refused|ECONNREFUSED|failed to connect to (localhost|127\.0\.0\.1)`
	signsOfReadOnly  = `read-only file system|EROFS|resource busy|EBUSY`
	signsOfStaleFile = `unable to (unlink|create file|rmdir) .*(Read-only file system|resource busy)`
	signsOfMemory    = `sandbox's memory limit|out of memory|cannot allocate memory|signal: killed`
	signsOfTasks     = `sandbox's process limit|fork: (retry: )?resource temporarily|can(no|')t fork|failed to create new OS thread`
)

// Explain returns a sentence or two for the model on what to ask for, if a
// command lacked git writes or its output suggests that the sandbox made it fail;
// else "".
func (s *Sandbox) Explain(cmd Command, exit int, output string) (advice string) {
	if cmd.Unsandboxed || !s.Confined() {
		return ""
	}
	output = s.asOnLinux(output)
	if cmd.ReadOnly {
		return explainReadOnlyView(exit, output)
	}
	if exit != 0 {
		advice = s.explainFailure(cmd, exit, output)
	} else if strings.Contains(cmd.Script, "|") && s.lackedNetwork(cmd, plain.Tail(output, 2<<10)) { // a pipe hides the exit code
		advice = askForNetwork
	}
	if cmd.GitWrite && cmd.KeepProtected && regexp.MustCompile(signsOfStaleFile).MatchString(output) { // Git exits with 0 all the same.
		advice = "Those protected files were read-only to git, as the line also runs other programs or applies a patch. " +
			"They still hold their old content: run `git status`, and then `git restore` or `git rm` on them in a line of nothing but git commands."
	}
	if advice == askForNetwork { // the user may now fetch on the host what was missing
		s.cachesChanged()
		if s.isLinked(cmd) {
			advice = "The sandbox reaches the network only through the proxy in $HTTPS_PROXY. If the command cannot use that, run it again with `network: true`."
		}
	}
	if cmd.NoGitWrite != "" { // whatever the exit code, which in a pipe is not git's
		advice = "The project's .git was read-only to this line, because " + cmd.NoGitWrite + ". " + cmp.Or(advice, "Use a line of nothing but plain git commands, or `unsandboxed: true`.")
	}
	return strings.TrimSpace(advice)
}

// asOnLinux words Seatbelt's refusals as those of a read-only mount.
func (s *Sandbox) asOnLinux(output string) string {
	if !s.IsSeatbelt() {
		return output
	}
	return regexp.MustCompile(`(?i)operation not permitted|\bEPERM\b`).ReplaceAllString(output, "Read-only file system")
}

// explainReadOnlyView covers a wrong guess that a command only reads.
func explainReadOnlyView(exit int, output string) string {
	if exit == 0 || !regexp.MustCompile(`(?i)`+signsOfReadOnly).MatchString(plain.Tail(output, 2<<10)) {
		return ""
	}
	return "This command looked as if it only reads, so it ran where the project is read-only. To write a file, redirect its output there with >, or use another program."
}

const askForNetwork = "The sandbox has no network. If the command needs it, run it again with `network: true`."

func (s *Sandbox) lackedNetwork(cmd Command, output string) bool {
	return !cmd.Network && !s.cfg.Network && regexp.MustCompile(`(?i)`+signsOfNoNetwork).MatchString(output)
}

func (s *Sandbox) explainFailure(cmd Command, exit int, output string) string {
	// lines returns the lines of the output that show one of the signs.
	lines := func(signs string) string {
		return strings.Join(regexp.MustCompile(`(?im)^.*(`+signs+`).*$`).FindAllString(output, -1), "\n")
	}

	if refused := lines(signsOfReadOnly); refused != "" {
		if advice := explainRefusedWrite(cmd, refused); advice != "" {
			return advice
		}
	}
	switch {
	case lines(`belay: the worktree .* did not last`) != "":
		return "Choose a folder inside the project, or run the command again with `unsandboxed: true`."
	case lines(`fatal: '[/.~].*' does not appear to be a git repository`) != "":
		return "The sandbox hides folders outside the project. If that repository is in one, run the command again with `unsandboxed: true`."
	case lines(`belay: did not keep`) != "":
		return "If git's config must change in that way, run the command again with `unsandboxed: true`."
	case s.lackedNetwork(cmd, output):
		return askForNetwork
	case s.isDraining() && lines(signsOfNoServer) != "":
		return "The sandbox was rebuilt because a protected or masked file changed, and earlier background commands are out of its reach. Stop the server and start it again."
	case s.isLinked(cmd) && lines(signsOfNoServer) != "":
		return "The sandbox has its own localhost. If the command needs a service on the user's machine, such as a database, run it again with its port as `host_port`."
	case !s.cfg.NoTrace && lines(`bad file descriptor|\bEBADF\b`) != "":
		return "A program may have tried to change a protected file, which commands can only read. Leave such files out, or change them with edit_file, which asks the user."
	case lines(signsOfCredentials) != "":
		return "The sandbox hides the user's credentials and signing keys. If the command needs them, run it again with `unsandboxed: true`."
	case !s.cfg.NoTrace && lines(`interrupted system call|\bEINTR\b`) != "":
		return "The sandbox traces writes, so a signal can interrupt a call that changes a file. Run the command again. If it keeps failing, ask the user for the setting no-trace."
	case lines(signsOfTasks) != "":
		return fmt.Sprintf("The sandbox allows %d processes and threads. Run fewer jobs at once.", s.limits.Tasks)
	case exit == 137 || lines(signsOfMemory) != "":
		return fmt.Sprintf("The command may have hit the sandbox's memory limit of %d MB. Run fewer jobs at once, or a smaller part of the work.", s.limits.Memory>>20)
	case s.kind == Docker && (exit == 127 || lines(`command not found|executable file not found`) != ""):
		return fmt.Sprintf("The image %s may lack that program. Use one that it has, or ask the user for another image (--image); `unsandboxed: true` runs the host's.", s.engine.image)
	}
	return ""
}

func explainRefusedWrite(cmd Command, refused string) string {
	names := func(path string) bool {
		return regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(filepath.Base(path)) + `($|[^\w.-])`).MatchString(refused)
	}
	for path := range cmd.View.Masked {
		if names(path) {
			return filepath.Base(path) + " is read-only to commands, which see it with its secrets masked. Change it with edit_file."
		}
	}
	inGit := names(".git") || strings.Contains(refused, ".git/")
	switch {
	case inGit && cmd.GitWrite || strings.Contains(refused, "could not write config file") || strings.Contains(refused, "could not lock config file"):
		return "Git's config and hooks are read-only in the sandbox. If they must change, run the command again with `unsandboxed: true`."
	case inGit && cmd.NoGitWrite != "":
		return "" // Explain adds the exact reason.
	case inGit:
		return "The .git folder is read-only to a line that has no git command that writes. Run git itself, from a folder of the project."
	case cmd.GitWrite && cmd.KeepProtected && slices.ContainsFunc(cmd.View.ReadOnly, names):
		return "That path is protected, and read-only to this line. Git may replace it only from a commit, in a line of nothing but git commands."
	case slices.ContainsFunc(cmd.View.ReadOnly, names):
		return "That path is read-only to commands. If it is a protected one, leave it out, or change it with edit_file or write_file, which ask the user."
	case strings.Contains(strings.ToLower(refused), "busy"):
		return "" // many things are busy for reasons of their own
	}
	return "Commands can write only to the project, $HOME and /tmp; git's hooks and the toolchains are read-only. Write there instead, or run the command again with `unsandboxed: true`."
}
