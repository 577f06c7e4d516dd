package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
)

// The native sandbox starts empty and is shown what these lists name. Folders
// where daemons keep sockets and state, such as /run and /var, are not in them.
const (
	systemPaths = `/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys
		/nix/store /gnu/store /run/current-system /snap /home/linuxbrew/.linuxbrew
		/var/lib/dpkg /var/lib/ca-certificates /var/cache/fontconfig
		/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Applications/Xcode.app
		/Library/Apple /Library/Developer /Library/Frameworks /Library/Java /private/var/db/timezone /private/var/select`

	homeToolchains = `.local/bin .local/lib .tool-versions .nix-profile .linuxbrew
		sdk .goenv .gvm .rustup .cargo/bin
		.nvm .volta .fnm .nodenv .bun/bin .deno/bin .local/share/fnm .cache/node/corepack
		.pyenv .local/pipx/venvs .local/pipx/shared .local/share/pipx/venvs .local/share/pipx/shared
		.local/share/uv/python .local/share/uv/tools
		miniconda3 anaconda3 miniforge3 mambaforge micromamba .conda/envs
		.rbenv .rvm .rubies .sdkman/candidates .jdks .ghcup .opam
		.asdf .local/share/mise`

	// toolchainDirs are the variables that name a toolchain's folder.
	toolchainDirs = `GOROOT RUSTUP_HOME NVM_DIR VOLTA_HOME PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX
		RBENV_ROOT GEM_HOME JAVA_HOME DOTNET_ROOT ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR`

	// installMarkers are what sets a toolchain's own folder apart from any other
	// that happens to have a bin.
	installMarkers = `pkg/tool pyvenv.cfg conda-meta lib/node_modules lib/rustlib lib/ruby lib/jvm.cfg`

	// toolchainSecrets are where toolchains may keep a registry's credentials.
	toolchainSecrets = `.npmrc etc/npmrc .condarc pip.conf credentials credentials.toml`
)

// addSystem shows the system and the user's toolchains, read-only.
func (p *planner) addSystem() {
	_, links := p.followLinks(p.env["HOME"])
	p.addLinks(links)
	for path := range strings.FieldsSeq(systemPaths) {
		p.expose(path)
	}
	if p.Network {
		p.expose("/etc/resolv.conf") // often a link into /run
	}
	for name := range strings.FieldsSeq(homeToolchains) {
		p.exposeToolchain(p.inHome(name))
	}
	for variable := range strings.FieldsSeq(toolchainDirs) {
		p.exposeToolchain(p.env[variable])
	}
	for _, dir := range filepath.SplitList(p.env["PATH"]) {
		// WSL appends the PATH of Windows, whose programs could not run here.
		if !filetree.Within(dir, "/mnt/c") {
			p.exposePrograms(dir)
		}
	}
}

// exposePrograms shows a folder on the PATH with what its programs need.
func (p *planner) exposePrograms(dir string) {
	dir = p.exposeBin(dir)
	if dir == "" || filetree.Within(dir, "/usr") && !filetree.Within(dir, "/usr/local") {
		return // the system's links stay in the system
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		program, _ := p.followLinks(path)
		if info, err := os.Stat(program); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			continue
		}
		if bin := filepath.Dir(program); filepath.Base(bin) == "bin" && !p.shows(bin) {
			p.exposeBin(bin)
		}
		p.expose(path)
	}
}

// exposeBin shows dir, and the installation around it if there is one.
func (p *planner) exposeBin(dir string) string {
	if bin, _ := p.followLinks(dir); filepath.Base(bin) == "bin" {
		prefix := filepath.Dir(bin)
		marked := slices.ContainsFunc(strings.Fields(installMarkers), func(mark string) bool { return exists(filepath.Join(prefix, mark)) })
		if marked && prefix != p.inHome(".local") {
			p.exposeToolchain(prefix)
		} else if prefix != p.home {
			p.expose(filepath.Join(prefix, "lib"))
			p.expose(filepath.Join(prefix, "libexec"))
		}
	}
	return p.expose(dir)
}

func (p *planner) exposeToolchain(dir string) {
	dir = p.expose(dir)
	for name := range strings.FieldsSeq(toolchainSecrets) {
		path := join(dir, name)
		if text := readSmall(path); text != "" && resolve(path) == path {
			p.addFile(path, publicSettings(text))
			p.track(path)
		}
	}
}

// expose shows path, read-only, with the links that lead to it. It returns
// where it really is, or "" if it is missing or must not be shown.
func (p *planner) expose(path string) string {
	path, links := p.followLinks(path)
	tooWide := filetree.Within(p.home, path) && filepath.Dir(path) != "/" || path == p.home ||
		slices.Contains([]string{"/", "/home", "/tmp", "/var", "/var/tmp", "/run", "/mnt", "/media", "/Users", "/Volumes", "/private", "/private/tmp", "/private/var"}, path) ||
		slices.Contains([]string{p.inHome(".config"), p.inHome(".local"), p.inHome(".local/share"), p.inHome(".cache"), p.inHome("Library")}, path)
	if path == "" || tooWide || filetree.Within(path, "/proc", "/dev") {
		return ""
	}
	if !p.shows(path) {
		p.Mounts = slices.DeleteFunc(p.Mounts, func(m mount) bool { return m.Op == opLink && filetree.Within(m.Target, path) })
		p.add(opRead, path, path)
	}
	p.addLinks(links)
	return path
}

func (p *planner) addLinks(links []mount) {
	for _, l := range links {
		if !p.shows(l.Target) {
			p.Mounts = append(p.Mounts, l)
		}
	}
}
