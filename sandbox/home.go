package sandbox

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"belay/internal/filetree"
)

// addHome puts in the private home what tools expect there: the user's
// settings without their credentials, and the packages already fetched.
func (p *planner) addHome(cmd Command, overlay bool) {
	p.vars["HOME"] = p.guestHome
	p.vars["GOPATH"] = filepath.Join(p.guestHome, ".cache/go") // ~/go/bin is on many a PATH, and so read-only
	// No hard link can lead from a cache into the project. On finding that out, uv would
	// warn, and pnpm would start a second store in the project.
	p.vars["UV_LINK_MODE"], p.vars["pnpm_config_store_dir"] = "copy", filepath.Join(p.guestHome, pnpmStore)
	p.addSettings(".config/pnpm/rc", "store-dir="+filepath.Join(p.guestHome, pnpmStore)+"\n")
	p.addGitSettings(cmd)

	config, cargo := p.dirFromEnv("XDG_CONFIG_HOME", ".config"), p.dirFromEnv("CARGO_HOME", ".cargo")
	goEnv := p.goSettings()
	for name, text := range map[string]string{
		".config/go/env":           goEnv,
		".npmrc":                   p.readUserFile(p.inHome(".npmrc")),
		".config/pip/pip.conf":     p.readUserFile(join(config, "pip/pip.conf")),
		".cargo/config.toml":       p.readUserFile(join(cargo, "config.toml")),
		".config/mise/config.toml": p.readUserFile(join(config, "mise/config.toml")),
	} {
		p.addSettings(name, publicSettings(text))
	}

	caches := p.packageCaches()
	if !overlay {
		p.serveGoModules(caches[goModuleCache], cmp.Or(p.env["GOPROXY"], valueIn(goEnv, "GOPROXY"), "https://proxy.golang.org,direct"))
		return
	}
	if p.kind == Docker { // Its environments are made of the host's programs.
		delete(caches, preCommitCache)
	}
	for name, source := range caches {
		p.addOverlay(source, name)
	}
}

// These are where in home commands find some of the caches.
const (
	goModuleCache  = ".cache/go/pkg/mod"
	pnpmStore      = ".local/share/pnpm/store"
	preCommitCache = ".cache/pre-commit"
)

// packageCaches returns the host's caches, by where in home commands find them.
func (h *host) packageCaches() map[string]string {
	goEnv := h.goSettings()
	goVar := func(name string) string { return cmp.Or(h.env[name], valueIn(goEnv, name)) }
	goPath, _, _ := strings.Cut(goVar("GOPATH"), ":")
	cargo := h.dirFromEnv("CARGO_HOME", ".cargo")
	cache, gradle := h.dirFromEnv("XDG_CACHE_HOME", ".cache"), h.dirFromEnv("GRADLE_USER_HOME", ".gradle")
	return map[string]string{
		pnpmStore:              join(cmp.Or(h.env["PNPM_HOME"], join(h.dirFromEnv("XDG_DATA_HOME", ".local/share"), "pnpm")), "store"),
		".cache/pnpm":          join(cache, "pnpm"),
		".cache/uv":            cmp.Or(h.env["UV_CACHE_DIR"], join(cache, "uv")),
		".cache/yarn":          cmp.Or(h.env["YARN_CACHE_FOLDER"], join(cache, "yarn")),
		".yarn/berry/cache":    h.inHome(".yarn/berry/cache"),
		".cache/ms-playwright": cmp.Or(h.env["PLAYWRIGHT_BROWSERS_PATH"], join(cache, "ms-playwright")),
		preCommitCache:         h.inHome(preCommitCache), // It holds its own absolute paths, so it cannot be shown elsewhere.
		// The rest of Gradle's caches holds what it has built for other projects.
		".gradle/caches/modules-2": join(gradle, "caches/modules-2"),
		".gradle/wrapper":          join(gradle, "wrapper"),
		".gradle/jdks":             join(gradle, "jdks"),
		goModuleCache:              cmp.Or(goVar("GOMODCACHE"), join(cmp.Or(goPath, h.inHome("go")), "pkg/mod")),
		".cargo/registry":          join(cargo, "registry"),
		".cargo/git":               join(cargo, "git"),
		".npm/_cacache":            join(h.dirFromEnv("npm_config_cache", ".npm"), "_cacache"),
		".cache/pip":               cmp.Or(h.env["PIP_CACHE_DIR"], join(cache, "pip")),
		".m2/repository":           h.inHome(".m2/repository"),
	}
}

// goSettings returns what the user has set with go env -w.
func (h *host) goSettings() string {
	return h.readUserFile(join(h.dirFromEnv("XDG_CONFIG_HOME", ".config"), "go/env"))
}

// addSettings shows a read-only file at name in home, unless the real one is in
// sight, as when the project is the user's ~/.config.
func (p *planner) addSettings(name, text string) {
	if target := filepath.Join(p.guestHome, name); text != "" && !p.shows(target) {
		p.addFile(target, text)
	}
}

// addOverlay shows one of the host's caches at name in home, and keeps what
// commands write there with the project's own caches.
func (p *planner) addOverlay(source, name string) {
	target := filepath.Join(p.guestHome, name)
	source = p.cacheDir(source)
	if source == "" || p.shows(target) {
		return
	}
	upper, work := p.mkdir(p.cache, "overlay", name), p.mkdir(p.TempDir, "work", name)
	p.Mounts = append(p.Mounts, mount{Op: opOverlay, Source: source, Target: target, Upper: upper, Work: work})
}

// cacheDir resolves one of the host's caches, or returns "" if it is missing
// or showing it would show more than packages.
func (p *planner) cacheDir(dir string) string {
	dir, _ = p.followLinks(dir)
	for _, private := range append(p.secretPaths, p.home) {
		if filetree.Within(private, dir) {
			return ""
		}
	}
	if !isDir(dir) || filetree.Within(dir, p.secretPaths...) {
		return ""
	}
	return dir
}

// serveGoModules stands in for an overlay: Go can use a module cache as a
// proxy. Online it must not, or it would take the cached versions for the latest.
func (p *planner) serveGoModules(modules, proxy string) {
	downloads := p.cacheDir(join(modules, "cache/download"))
	if downloads == "" || p.Network {
		return
	}
	target := filepath.Join(p.guestHome, ".cache/host-go-modules")
	p.add(opRead, downloads, target)
	p.vars["GOPROXY"] = (&url.URL{Scheme: "file", Path: target}).String() + "," + withoutCredentials(proxy)
	p.vars["GONOPROXY"] = "none"
}

// addCertificates shows the CA bundles that the environment names.
func (p *planner) addCertificates() {
	for variable := range strings.FieldsSeq(certificateVars) {
		path, _ := p.followLinks(p.vars[variable])
		if path == "" || filetree.Within(p.home, path) {
			continue
		}
		if !p.shows(path) {
			p.add(opRead, path, path)
		}
		p.vars[variable] = path
	}
}

// addContainerFiles adapts an image to a user whom it does not know, and to
// being read-only.
func (p *planner) addContainerFiles(uid, gid int) {
	p.addFile("/etc/passwd", fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\nroot:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
		p.vars["USER"], uid, gid, p.guestHome))
	p.vars["CARGO_HOME"] = filepath.Join(p.guestHome, ".cargo")
	for _, root := range p.roots {
		p.coverDependencies(root)
	}
}

// publicSettings reduces a file in the style of INI to the lines that say where
// packages come from and which tools to use, or to "" if it has none.
func publicSettings(text string) string {
	public := regexp.MustCompile(`^(GO(PROXY|PRIVATE|NOPROXY|NOSUMDB|SUMDB|FLAGS|TOOLCHAIN)|CGO_ENABLED|` +
		`(@[\w.-]+:)?registry|(extra-)?index(-url)?|trusted-host|replace-with|protocol)\s*=`)
	var kept strings.Builder
	var section, written string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "["):
			section = line + "\n"
		case public.MatchString(line) || section == "[tools]\n":
			if section != written {
				kept.WriteString(withoutCredentials(section))
				written = section
			}
			kept.WriteString(withoutCredentials(line) + "\n")
		}
	}
	return kept.String()
}

// valueIn returns the value of name in lines of NAME=value.
func valueIn(text, name string) string {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
