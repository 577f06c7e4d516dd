//go:build linux

package agent_test

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"belay/internal/config"
	"belay/internal/testkit"
	"belay/server/agent"
)

// newNativeBench returns a bench whose commands run in the native sandbox.
func newNativeBench(t *testing.T, files map[string]string, settings config.Values) *bench {
	t.Helper()
	testkit.Slow(t)
	all := config.Values{"sandbox": "native"}
	maps.Copy(all, settings)
	b := newBench(t, files, all)
	b.needNativeSandbox()
	return b
}

// verdicts checks what would happen to each line of scripts, in a repository with the file a.go.
func verdicts(t *testing.T, settings config.Values, want, scripts string) {
	t.Helper()
	b := newNativeBench(t, map[string]string{"a.go": "package a\n", "AGENTS.md": "Be brief.\n"}, settings)
	sh(t, b.root, "git init -q; git add .; git commit -qm one; git branch side; git branch fix.it")
	dryRun, _, err := b.NewDryRun(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for script := range strings.Lines(strings.TrimSpace(scripts)) {
		script, online := strings.CutSuffix(strings.TrimSpace(script), " +network")
		if d := dryRun.Judge(agent.Proposal{Command: script, Network: online}); d.Verdict.String() != want {
			t.Errorf("with %v, %s: %s (%s), want %s", settings, script, d.Verdict, d.Reason, want)
		}
	}
}

const readers = `
	git status
	git log --oneline -5 && git diff HEAD~1 -- a.go
	git branch -a; git stash list; git config user.name
	ls -la
	rg -n 'func \w+' --glob '*.go'
	cat a.go | head -20
	cd pkg && grep -rn x . | sort | uniq -c 2>/dev/null
	sed -n '10,20p' a.go
	awk -F: '$3 > 5 {print $1}' a.go
	find . -name '*.go' | xargs wc -l
	for f in *.go; do wc -l "$f"; done`

const writers = `
	go test ./...
	cat a.go > b.go
	sed -i s/a/b/ a.go
	sed -n 'w b.go' a.go
	awk '{print > "b.go"}' a.go
	find . -name x -delete
	find . -exec touch {} +
	ls | xargs rm
	sort -o a.go a.go
	uniq a.go b.go
	rg --pre ./script x
	./ls
	echo $(touch x)
	git branch new
	git stash
	git diff --output=x`

func TestCommandsThatOnlyReadRunInEveryMode(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"plan", "default", "acceptEdits", "auto"} {
		verdicts(t, config.Values{"mode": mode}, "allow", readers)
	}
	verdicts(t, config.Values{"mode": "default"}, "ask", writers+"\ncat ~/.ssh/config\nls +network")
	verdicts(t, config.Values{"mode": "plan"}, "deny", writers)
}

func TestReadersAskWhereNoKernelMakesTheProjectReadOnly(t *testing.T) {
	t.Parallel()
	verdicts(t, config.Values{"mode": "default", "sandbox": "external"}, "ask", readers)
	verdicts(t, config.Values{"mode": "default", "strict": true}, "ask", readers)
}

const (
	// These ask, or are denied, unless they are contained.
	askUnlessContained = `
		rm -rf dist
		git checkout a.go
		git checkout HEAD -- a.go
		git restore a.go
		cp .env.example .env
		$TSC --noEmit`
	deniedUnlessContained = `
		chmod 755 run.sh
		chmod -R u+w /tmp/scratch
		export PATH=$PWD/bin:$PATH; make
		curl -s localhost:5173
		curl -X POST -d '{}' -H 'Accept: */*' "http://127.0.0.1:$PORT/api" | jq .`
)

func withNetwork(scripts string) string {
	return strings.ReplaceAll(strings.TrimSpace(scripts)+"\n", "\n", " +network\n")
}

func TestAutoRunsWhatTheSandboxContainsAndUndoCovers(t *testing.T) {
	t.Parallel()
	verdicts(t, nil, "allow", askUnlessContained+deniedUnlessContained+"\ngo vet; git checkout -- a.go && go test\ngit -C pkg checkout a.go")
	for _, uncontained := range []config.Values{{"strict": true}, {"sandbox": "external"}, {"network": "bridge"}} {
		verdicts(t, uncontained, "ask", askUnlessContained)
		verdicts(t, uncontained, "deny", deniedUnlessContained)
	}
	verdicts(t, nil, "ask", withNetwork(askUnlessContained))
	verdicts(t, nil, "deny", withNetwork(deniedUnlessContained))
}

func TestAutoRestoresFilesWhoseNamesAreComputedOnlyIfContained(t *testing.T) {
	t.Parallel()
	const scripts = `
		git checkout -- "$f"
		for f in *.go; do git -C pkg restore -- "$f"; done
		git checkout HEAD -- $(git diff --name-only)`
	verdicts(t, nil, "allow", scripts)
	verdicts(t, nil, "ask", withNetwork(scripts))
	verdicts(t, config.Values{"sandbox": "external"}, "ask", scripts)
	verdicts(t, config.Values{"network": "bridge"}, "ask", scripts)
}

func TestAutoStillStopsWhatItShould(t *testing.T) {
	t.Parallel()
	verdicts(t, nil, "ask", `
		git checkout side
		git checkout fix.it
		git checkout -b new
		git checkout side -- a.go
		git restore --staged a.go
		git restore AGENTS.md
		git -C . checkout side
		git -C . restore AGENTS.md
		git -C .vscode restore tasks.json
		git -C /srv/other restore a.go
		git restore a.go && git -C /tmp/copy checkout side
		git -C $DIR restore a.go
		git checkout "$f"
		git restore "$f"
		git checkout "$branch" -- a.go
		git checkout side -- "$f"
		git restore --staged -- "$f"
		git checkout -- "$dir/AGENTS.md"
		git checkout -- ".vscode/$f"
		git checkout -- "$(git checkout side)"
		git reset --hard
		git clean -fd
		ls ~/.ssh
		cat /etc/passwd`)
	verdicts(t, nil, "deny", `
		sudo make install
		docker ps
		rm -rf ~
		chmod u+s run.sh
		chmod 4755 run.sh
		chmod 777 /etc/hosts
		curl https://example.com
		curl localhost.example.com
		curl localhost:80@example.com
		curl localhost -x example.com
		curl -s localhost && sudo true
		git worktree add ../x`)
}

func TestAUsersOwnListOfDeniedProgramsHoldsInTheSandbox(t *testing.T) {
	t.Parallel()
	b := newNativeBench(t, nil, nil)
	testkit.Write(t, b.dirs.Config+"/config.toml", `denied-programs = ["chmod", "curl", "cat"]`)
	dryRun, _, err := b.NewDryRun(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for script, want := range map[string]string{"chmod 755 a": "deny", "curl localhost": "deny", "cat a": "deny", "$TOOL a": "ask", "ls": "allow"} {
		if d := dryRun.Judge(agent.Proposal{Command: script}); d.Verdict.String() != want {
			t.Errorf("%s: %s, want %s", script, d.Verdict, want)
		}
	}
}

func TestARuleCoversTheWaysInWhichPeopleWriteItsCommand(t *testing.T) {
	t.Parallel()
	const usual = `
		cd pkg && go test
		timeout 60 go test ./...
		CI=1 go test
		go test 2>&1 | tail
		go test; rc=$?; echo $rc; exit $rc
		cd pkg && CGO_ENABLED=0 timeout -s KILL 5m go test -v 2>&1 | grep -v '^ok' | sort | head -50`
	rule := config.Values{"mode": "default", "allow": "go test"}
	verdicts(t, rule, "allow", usual)
	verdicts(t, rule, "ask", `
		GOFLAGS=-exec=x go test
		PATH=. go test
		PATH=$?; go test
		go test; rc=$? touch a.go
		go test; exit $(touch a.go)
		LD_PRELOAD=x.so go test
		timeout 60 go run .
		go test | tee a.go
		go test | xargs touch
		go test > a.go
		go test | sh
		go test +network`)
	verdicts(t, config.Values{"mode": "default", "allow": "go test", "strict": true}, "ask", usual)

	online := config.Values{"mode": "default", "allow": "npm install +network"}
	verdicts(t, online, "allow", withNetwork("cd web && CI=1 npm install 2>&1 | tail -5"))
	verdicts(t, online, "ask", withNetwork("npm_config_registry=x npm install\ncd /tmp && npm install\nnpm install | awk 1"))
}

func TestACheckKnowsTheAddedFolders(t *testing.T) {
	t.Parallel()
	library := t.TempDir()
	verdicts(t, config.Values{"mode": "auto", "add-dir": library}, "deny", "rm -rf "+library)
	if _, _, err := newBench(t, nil, config.Values{"add-dir": library + "/missing"}).NewDryRun(t.Context()); err == nil {
		t.Error("a missing folder was accepted")
	}
}

func TestAMaskedAddressStillParses(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	const dotenv = "DATABASE_URL=postgres://app:Zebra-horse-991@db.example.com:5432/shop\n"
	b := newNativeBench(t, map[string]string{".env": dotenv}, nil)
	b.turn(bash(`. ./.env; python3 -c "from urllib.parse import *; u = urlparse('$DATABASE_URL'); print(u.hostname, u.port, u.password.lower()[:9])"`))
	contains(t, b.told(), "db.example.com 5432 redacted-")

	// What a command shows of the file cannot take the secret's place.
	b.turn(bash("cat .env"))
	shown := regexp.MustCompile(`DATABASE_URL=.*\n`).FindString(b.told())
	b.turn(testkit.Call("read_file", args{"path": ".env"}), testkit.Call("write_file", args{"path": ".env", "content": shown + "PORT=1\n"}))
	contains(t, testkit.Read(t, b.root, ".env"), dotenv)
}
