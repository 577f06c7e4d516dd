//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A project is the small files that the steps read, and the source of some Go modules.
type project struct {
	// name is that of the project's repository in the cache.
	name string
	// modules are the modules with their versions, by their folders in the project.
	modules map[string]string
}

func knownProjects() map[string]project {
	// Kubernetes publishes the folders under staging/src as modules of their own.
	modules := map[string]string{".": "k8s.io/kubernetes@v1.34.0"}
	for _, name := range []string{
		"api", "apiextensions-apiserver", "apimachinery", "apiserver", "cli-runtime", "client-go",
		"code-generator", "component-base", "kube-aggregator", "kubectl", "metrics", "pod-security-admission",
	} {
		modules["staging/src/k8s.io/"+name] = "k8s.io/" + name + "@v0.34.0"
	}
	return map[string]project{"small": {name: "small"}, "large": {name: "kubernetes-1.34.0", modules: modules}}
}

func (p project) repository(cache string) string { return filepath.Join(cache, "projects", p.name) }

// fetch commits the modules to a repository in the cache, unless that is there.
func (p project) fetch(ctx context.Context, cache string) error {
	repository := p.repository(cache)
	if _, err := os.Stat(repository); err == nil {
		return nil
	}
	unfinished := repository + ".part"
	err := errors.Join(os.RemoveAll(unfinished), os.MkdirAll(unfinished, 0o755))
	if err != nil {
		return err
	}
	for folder, module := range p.modules {
		if err := copyModule(ctx, module, filepath.Join(unfinished, folder)); err != nil {
			return err
		}
	}
	if _, err := git(ctx, unfinished, "init", "--initial-branch=main"); err != nil {
		return err
	}
	if err := commitAll(ctx, unfinished); err != nil {
		return err
	}
	if _, err := git(ctx, unfinished, "gc"); err != nil {
		return err
	}
	return os.Rename(unfinished, repository)
}

func copyModule(ctx context.Context, module, to string) error {
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	download.Dir = "/" // Inside a module, the download could be added to its go.sum.
	download.Stderr = os.Stderr
	out, err := download.Output()
	if err != nil {
		return fmt.Errorf("download %s: %w: %s", module, err, out)
	}
	var downloaded struct{ Dir string }
	if err := json.Unmarshal(out, &downloaded); err != nil {
		return err
	}
	return os.CopyFS(to, os.DirFS(downloaded.Dir))
}

// checkOut makes a clean copy of the project in dir, with a file for each step to read, and counts its files.
func (p project) checkOut(ctx context.Context, cache, dir string, steps int) (files int, _ error) {
	if _, err := git(ctx, cache, "clone", p.repository(cache), dir); err != nil {
		return 0, err
	}
	for i := range max(50, steps) {
		if err := writeFile(filepath.Join(dir, smallFile(i)), strings.Repeat(smallFileLine(i)+"\n", 20)); err != nil {
			return 0, err
		}
	}
	if err := commitAll(ctx, dir); err != nil {
		return 0, err
	}
	// Git reads a file again at every status if it was written in the same second as the index. How
	// many files that is depends on chance, so the index is written once more, a second later.
	time.Sleep(time.Second)
	if _, err := git(ctx, dir, "update-index", "--refresh", "--force-write-index"); err != nil {
		return 0, err
	}
	list, err := git(ctx, dir, "ls-files")
	return strings.Count(list, "\n"), err
}

func smallFile(i int) string     { return fmt.Sprintf("small%d.txt", i) }
func smallFileLine(i int) string { return fmt.Sprintf("Text %d here", i) }

func commitAll(ctx context.Context, dir string) error {
	if _, err := git(ctx, dir, "add", "--all", "--force"); err != nil {
		return err
	}
	_, err := git(ctx, dir, "commit", "--quiet", "--allow-empty", "--message", "Add the files")
	return err
}

// git runs git without the user's settings, and lets it leave nothing running.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	settings := []string{"-c", "user.name=Compare", "-c", "user.email=compare@localhost", "-c", "maintenance.auto=false", "-c", "gc.auto=0"}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return string(out), nil
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
