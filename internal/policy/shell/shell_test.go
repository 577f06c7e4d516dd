package shell_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belay/internal/policy/shell"
)

// The scripts in these tests are data. Nothing runs them.

func project() shell.Options {
	return shell.Options{Denied: shell.DeniedPrograms(), Roots: []string{"/home/ada/src/app", "/srv/lib"}, Home: "/home/ada"}
}

func analyze(t *testing.T, script string) shell.Report {
	t.Helper()
	r, err := shell.Analyze(script, project())
	if err != nil {
		t.Errorf("%s\n\t%v", script, err)
	}
	return r
}

// scripts reads a table: a script on each line, with ⏎ for a line break within one.
func scripts(table string) []string {
	var all []string
	for line := range strings.Lines(table) {
		if line = strings.TrimSpace(line); line != "" {
			all = append(all, strings.NewReplacer("⏎", "\n", "´", "`").Replace(line))
		}
	}
	return all
}

// expect checks that each script of a table has the wanted property.
func expect(t *testing.T, want string, holds func(shell.Report) bool, table string) {
	t.Helper()
	for _, script := range scripts(table) {
		if r := analyze(t, script); !holds(r) {
			t.Errorf("%s\n\twant %s, got %+v", script, want, r)
		}
	}
}

func TestComputed(t *testing.T) {
	expect(t, "computed and not denied", func(r shell.Report) bool { return r.Computed && r.Denied == "" }, `
		$cmd
		"$EDITOR" notes.txt
		x=cu; ${x}rl example.test
		$(echo ls) -l
		´which ls´
		/usr/bin/cur? example.test
		/usr/bin/c[u]rl example.test
		env "$@"
		timeout 5 $cmd
		bash -c "$x"
		bash -c "echo $x"
		bash -c 'exit; $1' _ ls
		bash "$script"
		cat install.sh | sh
		cat install.sh | env bash -s -- --yes
		base64 -d < blob | bash -
		make print | (cd /tmp && sh)
		make print | bash /dev/stdin
		make print > >(sh)
		bash <(make print)
		bash < <(make print)
		source <(make print)
		sh <<< "$x"
		sh <<EOF⏎echo $x⏎EOF
		ls | xargs env
		ls | xargs sh -c
		ls | xargs -I{} {} --version
		ls | xargs -I % sh -c 'cat %'
		find . -name '*.sh' -exec {} \;
		find . -exec {} \;
		git $action
		fish -c 'for x in a b; echo $x; end'
		for f in *.sh; do chmod +x "$f"; done
	`)
}

func TestOpaque(t *testing.T) {
	expect(t, "opaque", func(r shell.Report) bool { return r.Opaque }, `
		go test $(go list ./...)
		go test "´go list´"
		diff <(ls a) <(ls b)
		go() { ls; }; go test
		go test > out.txt
		go test &>> out.txt
		go test >& out.txt
		go test 2> "$log"
		{ go test; } > out.txt
		> emptied.txt
		sqlite3 < schema.sql
		cat <<EOF⏎$(ls)⏎EOF
		bash -c 'ls > out.txt'
		bash <<'EOF'⏎ls⏎EOF
		python3 - <<'EOF'⏎print(1)⏎EOF
		echo 'print(1)' | python3 -u
		echo ${GOFLAGS:=-x}
		echo $((x))
		[[ x -eq 1 ]] && ls
		for PATH in ./bin; do go test; done
		git commit -m "$(cat <<EOF⏎by $(whoami)⏎EOF⏎)"
		git commit -m "$(cat notes.txt)"
	`)
	expect(t, "transparent", func(r shell.Report) bool { return !r.Opaque }, `
		go test ./... 2>&1 | tail -20
		go vet ./... >/dev/null 2>&1 </dev/null
		echo failed >&2
		echo '$(ls) > out.txt'
		echo "$HOME" ${USER}
		for p in a b; do go test ./$p; done
		python3 --version
		wc -l <<< text
		git commit -m "$(cat <<'EOF'⏎Use $(x) and ´y´⏎EOF⏎)"
	`)
}

func TestCommands(t *testing.T) {
	for script, want := range map[string][][]string{
		`go test ./... && go vet | tail -n 1`:    {{"go", "test", "./..."}, {"go", "vet"}, {"tail", "-n", "1"}},
		`X=1 env Y="a b" go test`:                {{"X=1", "env", "Y=a b", "go", "test"}},
		`'g'o "te"\st $'\x41' "$pkg" {a,b} ~/x`:  {{"go", "test", "A", "$pkg", "{a,b}", "~/x"}},
		`bash -c 'go test; ls'`:                  {{"bash", "-c", "go test; ls"}},
		`(cd web; npm test); if ls; then id; fi`: {{"cd", "web"}, {"npm", "test"}, {"ls"}, {"id"}},
		`export A=1 B; C=2`:                      {{"export", "A=1", "B"}, {"C=2"}},
		`echo $(date) 2>/dev/null`:               {{"echo", "$(date)"}},
		`# only a comment`:                       nil,

		"git commit -m \"$(cat <<'EOF'\nFix it\n\nWhy.\nEOF\n)\"": {{"git", "commit", "-m", "Fix it\n\nWhy."}},
	} {
		if got := analyze(t, script).Commands; !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n\tgot %q, want %q", script, got, want)
		}
	}
}

func TestWords(t *testing.T) {
	for script, want := range map[string]string{
		`cat .e"n"\v`:                  ".env",
		`cat $'\x2eenv'`:               ".env",
		`cat .{e,x}nv`:                 ".env",
		`cat < '.env'`:                 ".env",
		`ls > "$HOME"/.ssh/keys`:       "$HOME/.ssh/keys",
		`bash -c "cat .e''nv"`:         ".env",
		`echo "$(cat id_'rsa')"`:       "id_rsa",
		"sh <<'EOF'\ncat '.env'\nEOF":  ".env",
		`F='.env' make`:                "F=.env",
		`files=(a '.env')`:             ".env",
		`for f in .e'nv'; do :; done`:  ".env",
		`[[ -f ".env" ]]`:              ".env",
		`cat ${FILE:-'.env'}`:          ".env",
		`case x in x) cat .env;; esac`: ".env",
	} {
		if got := analyze(t, script).Words; !slices.Contains(got, want) {
			t.Errorf("%s\n\tgot %q, want %q among them", script, got, want)
		}
	}
}

func TestPrefix(t *testing.T) {
	// The bar shows where the prefix ends.
	for _, command := range scripts(`
		ls | -la src
		ls |
		go test | -race ./...
		/usr/local/go/bin/go vet | ./...
		go mod tidy | -v
		go run ./cmd/gen | -out x
		go -C web test |
		npm run build | -- --watch
		npm run --silent build |
		npm test | -- -u
		npx tsc | --noEmit
		npx -y tsc --noEmit |
		cargo +nightly test |
		git commit | -m fix
		git stash pop | --index
		git -c a=b commit -m fix |
		gh pr view | 12
		make test | V=1
		./gradlew test | --info
		pytest | -x tests
		python -m pytest | -x
		python3.12 -m pip install | rich
		python script.py --flag |
		python -c print(1) |
		node build.js prod |
		bash -c ls |
		env X=1 go test |
		X=1 go test |
		timeout 5 go test |
		uv run pytest -x |
		xargs rm -f |
		find . -name x |
		export A=1 |
		|
	`) {
		prefix, rest, _ := strings.Cut(command, "|")
		if got := shell.Prefix(strings.Fields(prefix + rest)); !slices.Equal(got, strings.Fields(prefix)) {
			t.Errorf("%s\n\tgot %q", command, got)
		}
	}
}

func TestSyntaxErrorSaysWhere(t *testing.T) {
	for script, want := range map[string]string{
		"ls\necho 'open":     "2:6",
		"if true; then":      "1:10",
		`bash -c 'echo "hi'`: `in the nested script "echo \"hi": 1:6`,
	} {
		if _, err := shell.Analyze(script, project()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n\tgot %v, want an error with %s", script, err, want)
		}
	}
}

func TestWhatIsTooLargeToReadIsComputed(t *testing.T) {
	for _, script := range []string{
		"echo {1..99999999999}",
		"echo " + strings.Repeat("{a,b}", 60),
		strings.Repeat("env ", 500) + "ls",
		strings.Repeat("find a b c d e f g h -exec ", 30) + "ls",
		"echo " + strings.Repeat("$(echo ", 200) + strings.Repeat(")", 200),
		strings.Repeat("watch ", 200) + "ls",
	} {
		if !analyze(t, script).Computed {
			t.Errorf("%.60s… is not computed", script)
		}
	}
}

func TestALargeCommandDoesNotHideTheNext(t *testing.T) {
	script := strings.Repeat("find a b c d e f g h -exec ", 30) + "ls; curl example.test"
	if r := analyze(t, script); r.Program != "curl" {
		t.Errorf("got %q, want curl denied", r.Denied)
	}
}

func TestAnyScriptGetsAConsistentVerdict(t *testing.T) {
	pieces := strings.Fields(`git push -f -c -C -- - -x rebase bash sh env -S xargs -I {} find -exec \; + rm -r chmod +x cd ~ / '' ""
		$x "$x" $( ) ( { } {a,b} {,} | && ; > < <<< <<E 2>&1 = a= export f() timeout flock sed -i cp alias trap submodule foreach *`)
	rapid.Check(t, func(t *rapid.T) {
		script := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(t, "words"), " ")
		r, _ := shell.Analyze(script, project())
		if r.Program != "" && r.Denied == "" || r.GitWrite && r.BeyondGit == "" && (r.Opaque || r.Computed || !slices.Contains([]string{"git", "cd", "echo"}, r.Commands[0][0])) {
			t.Fatalf("%s: %+v", script, r)
		}
	})
}

func BenchmarkAnalyze(b *testing.B) {
	for b.Loop() {
		if _, err := shell.Analyze(`cd web && timeout 60 npm test -- --run 2>&1 | tail -20; git status --short`, project()); err != nil {
			b.Fatal(err)
		}
	}
}
