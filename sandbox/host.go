package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
)

// A host holds the user's environment, their home and the folders that
// must be kept from commands. It never changes.
type host struct {
	env    map[string]string
	home   string // free of links; empty if the user has none
	roots  []string
	hidden []string // Belay's own folders
}

func newHost(cfg Config) (*host, error) {
	h := &host{env: map[string]string{}, roots: cfg.Roots, hidden: cfg.Hidden}
	for _, pair := range cfg.Environ {
		if name, value, ok := strings.Cut(pair, "="); ok {
			h.env[name] = value
		}
	}
	if home := resolve(cmp.Or(h.env["HOME"], h.env["USERPROFILE"])); home != filepath.Dir(home) {
		h.home = home
	}

	if len(cfg.Roots) == 0 {
		return nil, errors.New("the sandbox needs a project folder")
	}
	for _, root := range cfg.Roots {
		if root == filepath.Dir(root) || filetree.Within(h.home, root) {
			return nil, fmt.Errorf("%s cannot be a project, as commands would reach all your files: start Belay in a project's own folder", root)
		}
		i := slices.IndexFunc(h.secrets(), func(dir string) bool { return filetree.Within(root, dir) })
		if i >= 0 {
			return nil, fmt.Errorf("%s cannot be a project, as commands may not see %s: move it elsewhere", root, h.secrets()[i])
		}
	}
	return h, nil
}

// inHome returns the path of name in the user's home, or "" if there is none.
func (h *host) inHome(name string) string { return join(h.home, name) }

// dirFromEnv returns the folder that a variable names, or else its usual place in home.
func (h *host) dirFromEnv(variable, usual string) string {
	if dir := h.env[variable]; filepath.IsAbs(dir) {
		return dir
	}
	return h.inHome(usual)
}

// secrets returns the existing files and folders that no command may see.
// Home is hidden as a whole; this list is for what a visible folder, such as a
// toolchain's or /etc, might hold or a PATH entry might name.
func (h *host) secrets() []string {
	paths := slices.Concat(h.hidden, strings.Fields(`
		/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/security/opasswd /etc/sudoers /etc/sudoers.d
		/etc/ssh /etc/ssl/private /etc/pki/tls/private /etc/letsencrypt /etc/krb5.keytab /etc/wireguard
		/etc/apt/auth.conf /etc/apt/auth.conf.d /etc/NetworkManager/system-connections
		/etc/docker /etc/kubernetes /etc/rancher /etc/environment`))
	for name := range strings.FieldsSeq(`
		.ssh .aws .azure .docker .kube .gnupg .netrc .git-credentials .npmrc .pypirc .pgpass .vault-token
		.password-store .config/gcloud .config/gh .config/git/credentials .gem/credentials .terraform.d
		.local/share/keyrings .local/share/uv/credentials`) {
		paths = append(paths, h.inHome(name))
	}
	cargo := h.dirFromEnv("CARGO_HOME", ".cargo")
	paths = append(paths, join(cargo, "credentials"), join(cargo, "credentials.toml"))
	for variable := range strings.FieldsSeq(`
		GNUPGHOME DOCKER_CONFIG DOCKER_CERT_PATH KUBECONFIG NETRC CLOUDSDK_CONFIG
		AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS`) {
		paths = append(paths, h.env[variable])
	}

	var existing []string
	for _, path := range paths {
		if path := resolve(path); path != "" {
			existing = append(existing, path)
		}
	}
	return existing
}

// inProject reports whether path lies in one of the roots.
func (h *host) inProject(path string) bool { return filetree.Within(path, h.roots...) }

// followLinks resolves path and returns the links on the way, as mounts. It returns ""
// if path does not exist or leads through the project, where a command could
// have pointed it at anything.
func (h *host) followLinks(path string) (resolved string, links []mount) {
	if !filepath.IsAbs(path) {
		return "", nil
	}
	resolved = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil || h.inProject(next) || len(links) > maxLinks {
			return "", nil
		}
		if info.Mode()&os.ModeSymlink == 0 {
			resolved = next
			continue
		}
		text, err := os.Readlink(next)
		if err != nil {
			return "", nil
		}
		if filepath.IsAbs(text) {
			resolved = "/"
		}
		links = append(links, mount{Op: opLink, Source: text, Target: next})
		rest = append(strings.Split(text, "/"), rest...)
	}
	return resolved, links
}

// readUserFile returns the content of one of the user's own settings files, or "".
func (h *host) readUserFile(path string) string {
	path, _ = h.followLinks(path)
	return readSmall(path)
}
